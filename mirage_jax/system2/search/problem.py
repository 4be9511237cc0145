"""What the search works on: the examples under one reading, and the rules that were given."""

import collections
import copy
import dataclasses
import functools
import itertools
import random
from collections.abc import Collection, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import clusters, tuning
from mirage_jax.system2.search.cost import Prices
from mirage_jax.system2.search.examples import Alphabet, Example, T, prepare, spread
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.lexicon import Lexicon
from mirage_jax.system2.search.readings import Reading
from mirage_jax.system2.syntax.phrases import Fuser


class Problem:
    """The pairs, prepared for a search.

    Attributes:
      examples: the distinct pairs, from short to long, without dictionary entries.
      uses: a few examples of each word, shortest first.
      checked: the examples on which results are compared.
      given: the rules to start from, which no move may change.
      barred: the patterns that no move may bring in.
      without: the names of the stages, guessers and moves that are switched off.
    """

    without: Collection[str] = ()

    def __init__(
        self, pairs: Sequence[Pair], reading: Reading, start: Grammar, effort: Effort, seed: int
    ) -> None:
        self.settings, self.effort, self.rng = reading.settings, effort, random.Random(seed)
        self.alphabet, self.respelled = Alphabet(), reading.respelled
        self.given = Hypothesis.of(start, self.alphabet, reading.phrase)
        examples = prepare(reading.pairs(pairs), self.alphabet)
        self._index(examples)
        # A dictionary entry says nothing about the syntax of commands.
        cited = {(word,) for words in self.lexicon.citations.values() for word in words}
        # Nor does a lone word of a large class of keywords, such as `give -> give`.
        large = (own for own in self.clusters.others if len(own) > tuning.OPEN_VOCABULARY)
        cited.update(zip(itertools.chain(*large)))
        self.examples = [example for example in examples if example.command not in cited]
        rare = (x for own in self.uses.values() for x in own[:2] if x.command not in cited)
        self.checked = list(dict.fromkeys([*self.sample(self.examples, tuning.CHECKED), *rare]))
        self.has_few = len(self.examples) < tuning.FEW_PAIRS
        self.barred: set[Pattern] = set()
        self.prices = Prices(self.checked)

    def _index(self, examples: list[Example]) -> None:
        """Counts the words of all examples, dictionary entries too, and guesses their values."""
        self._with_entries = examples
        self.counts = collections.Counter(itertools.chain(*(x.command for x in examples)))
        uses = collections.defaultdict(list)
        self.effort.count(len(examples))
        for example in examples:
            for word in dict.fromkeys(example.command):
                uses[word].append(example)
        few = tuning.USES // 4
        self.uses = {x: [*own[:few], *spread(own[few:], 3 * few)] for x, own in uses.items()}
        self.lexicon = Lexicon(self.uses, self.alphabet, self.effort)
        self._room: dict[str, tuple[int, int]] = {}

    def with_phrases(self, phrases: Collection[str]) -> "Problem":
        """The same problem with each phrase as one word, unless the given rules know its words."""
        if not (phrases := [x for x in phrases if not all(map(self.given.knows, x.split()))]):
            return self
        new, fuse = copy.copy(self), Fuser(phrases)
        fused = {x: dataclasses.replace(x, command=fuse(x.command)) for x in self._with_entries}
        new._index(sorted(fused.values(), key=lambda x: len(x.command)))
        new.examples = sorted((fused[x] for x in self.examples), key=lambda x: len(x.command))
        new.checked = [fused[x] for x in self.checked]
        vars(new).pop("clusters", None)
        return new

    def allows(self, name: str) -> bool:
        return name not in self.without

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        return self.rng.sample(items, min(count, len(items)))

    def weigh(self, hypothesis: Hypothesis) -> None:
        """Makes the cost count each example as often as it occurs, from this hypothesis on.

        A repeated pair could then pay for a rule that only stores it, so such rules are barred.
        """
        for example in self.examples:
            example.weight = example.count
        repeated = (x.command for x in self.examples if x.count > 1 and x.command[1:])
        self.barred = {command for command in repeated if command not in hypothesis.cases}

    def working_set(self) -> list[Example]:
        """Draws the examples on which the moves are judged.

        Two thirds are short ones, with as many of each length, and with few that differ only by
        words of one cluster. The rest are drawn from all examples.
        """
        names = {
            word: own[0] for own in (self.clusters.nouns, *self.clusters.others) for word in own
        }
        shapes = collections.defaultdict(list)
        for example in spread(self.examples, 4 * tuning.CHECKED):
            shapes[tuple(map(names.get, example.command, example.command))].append(example)
        varied = (x for own in shapes.values() for x in self.sample(own, tuning.ALIKE))
        by_length = itertools.groupby(varied, key=lambda example: len(example.command))
        groups = (self.sample(list(own), tuning.WORKING_SET // 5) for _, own in by_length)
        short = itertools.islice(itertools.chain.from_iterable(groups), tuning.WORKING_SET * 2 // 3)
        chosen = dict.fromkeys([*short, *self.sample(self.examples, tuning.WORKING_SET)])
        return list(chosen)[: tuning.WORKING_SET]

    def counterexamples(self, wrong: Sequence[Example]) -> list[Example]:
        """Some of the examples that a grammar misses: the shortest ones, and as many others."""
        half, ranked = tuning.COUNTEREXAMPLES // 2, sorted(wrong, key=lambda x: len(x.command))
        return [*ranked[:half], *self.sample(ranked[half:], half)]

    def few(self, wrong: Sequence[Example]) -> list[Example]:
        """The working set of annealing: some short examples of each word, and some wrong ones."""
        if self.has_few:
            return self.examples
        words = (word for word, _ in self.counts.most_common(tuning.OPEN_VOCABULARY))
        short = (x for word in words for x in self.sample(self.uses[word][: tuning.USES // 3], 2))
        return list(dict.fromkeys([*short, *self.sample(wrong, 5), *self.sample(self.checked, 5)]))

    @functools.cached_property
    def action_counts(self) -> collections.Counter[str]:
        """How many of the checked examples have each action."""
        return collections.Counter(x for example in self.checked for x in set(example.target))

    @functools.cached_property
    def numerals(self) -> dict[str, int]:
        """The number that each action of the outputs stands for, if it is a numeral."""
        actions = {x: self.alphabet.actions[x] for e in self.checked for x in e.target}
        return {x: int(text) for x, text in actions.items() if text.isdecimal() and len(text) < 19}

    @functools.cached_property
    def few_outputs(self) -> list[str]:
        """All outputs, if they are a few single actions, as truth values or digits are."""
        outputs = sorted({example.target for example in self.checked})
        return outputs if not outputs[tuning.FEW_OUTPUTS :] and {*map(len, outputs)} == {1} else []

    @functools.cached_property
    def moduli(self) -> list[int]:
        """One more than the largest number in the outputs, and than the largest that recurs.

        The two differ if only one pair has the largest number, which may then be a wrong label.
        """
        ranked = sorted(self.numerals, key=self.numerals.__getitem__, reverse=True)
        recurring = [x for x in ranked[:2] if self.action_counts[x] > 1]
        return [self.numerals[x] + 1 for x in dict.fromkeys(ranked[:1] + recurring[:1])]

    @functools.cached_property
    def clusters(self) -> clusters.Clusters:
        examples = spread(self._with_entries, 4 * tuning.CHECKED)
        self.effort.count(4 * len(examples))
        return clusters.clusters(examples, self.lexicon.sure_values)

    def is_rich(self, hypothesis: Hypothesis) -> bool:
        """Whether the task looks like COGS: it has many nouns and many words in keyword classes."""
        words = sum(len(hypothesis.classes[x]) for x in hypothesis.keywords)
        return (
            self.allows("frames")
            and words >= tuning.RICH / 2
            and len(self.clusters.nouns) >= tuning.RICH
        )

    def room(self, word: str) -> tuple[int, int]:
        """How many other words always stand before a word, and how many after it."""
        if word not in self._room:
            places = [(x.command.index(word), x.command[::-1].index(word)) for x in self.uses[word]]
            self._room[word] = min(x for x, _ in places), min(x for _, x in places)
        return self._room[word]

    def is_given(self, word: str) -> bool:
        return word in self.given.words or self.given.knows(word)

    def keeps_given(self, new: Hypothesis) -> bool:
        given = self.given
        return (
            given.words.items() <= new.words.items()
            and given.levels.items() <= new.levels.items()
            and all(
                x in new.cases and new.cases[x].rules == y.rules for x, y in given.cases.items()
            )
            and all(words <= new.classes.get(x, frozenset()) for x, words in given.classes.items())
            and all((x in given.keywords) == (x in new.keywords) for x in given.classes)
            and (len(given.words) == 1 or given.words.keys().isdisjoint(new.hidden - given.hidden))
        )
