"""The search that revises a grammar from new pairs alone.

The old grammar is the prior: what stays costs nothing, and a change costs its bits. So the search
changes only what the new pairs need, and never needs the old ones.
"""

import collections
import operator
from collections.abc import Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import finish, given_rules, spans, stages, starts, tuning
from mirage_jax.system2.search.cost import Prices, meaning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import HOLE, HOLE_VALUE, Hypothesis
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.readings import Reading
from mirage_jax.system2.search.state import State


def _changed_words(old: Hypothesis, new: Hypothesis) -> set[str]:
    """The words that are new, gone or hidden, or that have another value."""
    return {word for word, _ in old.words.items() ^ new.words.items()} | (new.hidden - old.hidden)


def _changed_patterns(old: Hypothesis, new: Hypothesis) -> set[Pattern]:
    """The patterns that are new or gone, or that have other rules or another level."""
    cases = {x for x, _ in old.cases.items() ^ new.cases.items()}
    other = (x for x in cases if x in old.cases and x in new.cases)
    same = {x for x in other if old.cases[x].rules == new.cases[x].rules}
    return (cases - same) | {x for x, _ in old.levels.items() ^ new.levels.items()}


class _Changes(Prices):
    """Prices under which a grammar costs only what sets it apart from an old one."""

    def __init__(self, examples: Sequence[Example], old: Hypothesis) -> None:
        super().__init__(examples)
        self._old, self._meanings = old, set(map(meaning, old.words.values()))

    def grammar_bits(self, hypothesis: Hypothesis) -> float:
        old, new, bits = self._old, hypothesis, 0.0
        for word in _changed_words(old, new):
            bits += tuning.OVERTURNED * (word in old.words) * (1 if word in new.words else 2)
            if word in new.words and (own := self.word_bits(new, word)):
                bits += own + tuning.SYNONYM * (meaning(new.words[word]) in self._meanings)
        for pattern in _changed_patterns(old, new):
            before, after = (
                {*x.cases[pattern].rules} if pattern in x.cases else set() for x in (old, new)
            )
            is_known = all(old.knows(x) for x in pattern if isinstance(x, str))
            bits += self.of_rules(after - before or before - after) + tuning.OVERTURNED * is_known
        for name in {*old.classes, *new.classes}:
            moved = old.classes.get(name, frozenset()) ^ new.classes.get(name, frozenset())
            bits += sum(tuning.OVERTURNED if word in old.words else 1 for word in moved)
            bits += tuning.CLASS * (name not in old.classes)
        return bits + tuning.LEVEL * len({*new.levels.values()} - {*old.levels.values()})


class _Revision(Problem):
    """A problem whose given rules may change, at a price."""

    without = ("marks",)

    def __init__(self, pairs: Sequence[Pair], old: Grammar, effort: Effort, seed: int) -> None:
        words = tuple(dict.fromkeys(word for pair in pairs for word in pair.command))
        actions = {action for pair in pairs for action in pair.actions}
        super().__init__(pairs, Reading(old.settings, words, actions), old, effort, seed)
        self.prices = _Changes(self.checked, self.given)
        self.has_few = False  # An output that is only closer is no reason to change a rule.

    def keeps_given(self, new: Hypothesis) -> bool:
        return True


def _in_each_set_of_classes(old: Hypothesis, word: str) -> Iterator[Hypothesis]:
    """A word with all the classes that some other word has, the commonest set first."""
    having = (tuple(x for x, own in old.classes.items() if other in own) for other in old.words)
    for names, _ in collections.Counter(having).most_common():
        new = old
        for name, members in old.classes.items():
            if (word in members) != (name in names):
                new = new.with_class(name, members ^ {word}, name in old.keywords)
        yield new


def _read_off(hypothesis: Hypothesis, example: Example, word: str) -> str | None:
    """The value that a word needs in an example. Outputs are compared as text, because of glue."""
    alphabet = hypothesis.alphabet
    values = hypothesis.with_words({word: alphabet[HOLE_VALUE]}).run(example.command)
    text, target = (" ".join(alphabet.decode(x)) for x in ("".join(values), example.target))
    found = spans.share([text], target)
    return None if found is None else alphabet.encode(found.split())


def _reworded(state: State, example: Example, word: str) -> Iterator[Hypothesis]:
    """The grammars in which a word has the value and the classes that explain an example."""
    alphabet, guessed = state.problem.alphabet, state.problem.lexicon.narrow
    for new in _in_each_set_of_classes(state.hypothesis, word):
        state.effort.count(20 + len(example.command))
        read = _read_off(new, example, word)
        # Formulas and tables cannot take a hole, so the likeliest values are tried too.
        for value in dict.fromkeys([read, guessed.get(word), alphabet[word]]):
            if value is not None and (other := new.with_words({word: value})).explains(example):
                yield other


def _reword(state: State) -> bool:
    """Gives one word the value and the classes that gain most, if the grammar has classes or glue.

    From `the dax -> die DAX` alone, `dax` gets `DAX`, and joins the nouns that take `die`.
    """
    old = state.hypothesis
    if not (old.classes or any(rule.template.has_glue for rule in old.rules)):
        return False
    items = old.language.items if old.language else ()
    sources = [
        (x, word) for x in state.wrong[: tuning.SOURCES] for word in x.command if word not in items
    ]
    trials = (state.trial(new) for source in sources for new in _reworded(state, *source))
    if best := max(filter(None, trials), key=lambda trial: trial.gain, default=None):
        state.take(best)
    return best is not None


def _traits(hypothesis: Hypothesis, pattern: Pattern) -> tuple[object, ...]:
    """Whether a rule repeats an argument, whether it adds actions, and which arguments it uses."""
    template = hypothesis.cases[pattern].rules[0].template
    uses = template.arguments
    return len(uses) > len(set(uses)), bool(template.literals), sorted(uses)


def _place_like_old_rules(state: State) -> None:
    """Gives each new rule the priority of the old one that is most like it, if the pairs allow."""
    old, levels = state.problem.given, state.hypothesis.levels
    for pattern in [x for x in levels if x not in old.levels]:
        own, shape = _traits(state.hypothesis, pattern), list(map(type, pattern))
        differences = {
            x: list(map(operator.ne, _traits(old, x), own))
            for x in old.levels
            if x in levels and list(map(type, x)) == shape
        }
        for other in sorted(differences, key=differences.__getitem__):
            new = state.hypothesis.with_levels({pattern: state.hypothesis.levels[other]})
            if state.offer(new, allowance=1):
                break


def revised(old: Grammar, pairs: Sequence[Pair], effort: Effort, seed: int) -> Grammar:
    """The cheapest change of a grammar that explains most of some new pairs."""
    run = stages.Run()
    with effort.limited(effort.allowance):
        run.turn_to(problem := _Revision(pairs, old, effort, seed))
        for start in (starts.bare(problem), starts.plain(problem)):
            state = State(problem, start, problem.working_set())
            with effort.limited():
                while _reword(state):
                    pass
            run.descend(state, tuning.START)
            run.widened(run.judged(state))
        stages.anneal(run)
    if not run.results:
        return old
    state = run.best.state()
    with effort.limited():
        _place_like_old_rules(state)
    new = state.hypothesis
    words = _changed_words(problem.given, new) - {HOLE}
    changed = {*_changed_patterns(problem.given, new), *(tuple(x.split()) for x in words)}
    found = finish.grammar(new, problem, Grammar({}))
    return given_rules.restored(found, old, changed)
