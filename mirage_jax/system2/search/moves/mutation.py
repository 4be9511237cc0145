"""Annealing: random changes to one word's rule, some of which are taken though they cost more.

With few pairs, no single rule may explain one more of them. An output that is partly right costs
less than a wrong one, and annealing follows that slope.
"""

import copy
import random
from collections.abc import Iterator, Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, Pattern, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import spans, templates, tuning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import HOLE_VALUE, Hypothesis, Proposer
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import TOLERANCE, State

_MOST_NODES = 250  # Putting a hole in a tree recurses, and Python limits how deep that may go.


def _followed(target: str, start: int, arguments: Sequence[str], rng: random.Random) -> list[int]:
    """The arguments that follow one another in a target from `start`, for as long as they do."""
    found: list[int] = []
    while fitting := [i for i, x in enumerate(arguments) if x and target.startswith(x, start)]:
        found.append(rng.choice(fitting))
        start += len(arguments[found[-1]])
    return found[: tuning.LONGEST_TEMPLATE]


class Mutations:
    """The default proposer. Each of its changes is to one word of an example, or to the join."""

    def __init__(self, problem: Problem, trusts_guesses: bool) -> None:
        self.problem, self.rng = problem, problem.rng
        self.primitives = problem.lexicon.plain if trusts_guesses else set()

    def start(self) -> Hypothesis:
        """A random rule for each word that is not taken for a primitive."""
        given, guessed = self.problem.given, self.problem.lexicon.narrow
        new = given.with_words({word: x for word, x in guessed.items() if not given.knows(word)})
        for word in [ARGUMENT] * (self.rng.random() < 2 / 3) + [*self.problem.uses]:
            if not word or not (word in self.primitives or given.knows(word)):
                new = self._reshaped(new, word)
        return new if new.language and self.problem.keeps_given(new) else given

    def __call__(
        self, old: Hypothesis, example: Example, rng: random.Random
    ) -> Iterator[Hypothesis]:
        words = [*(word for word in example.command * 2 if word not in self.primitives), ARGUMENT]
        word, new = rng.choice(words), old
        if rng.random() < tuning.SECOND_CHANGE:  # A word often takes over a neighbour's work.
            new = rng.choice((self._reshaped, self._moved, self._once))(new, rng.choice(words))
        change = rng.choice((self._reshaped, self._moved, self._repeated, None))
        new = change(new, word) if change else new
        try:
            yield self._reread(new, example, word) if not change or rng.random() < 1 / 2 else new
        except (KeyError, InputError):  # A case or a formula met the hole.
            return

    def _rule(self, old: Hypothesis, word: str | None) -> Rule | None:
        own = [x for x in old.levels if (word in x if word else x == JOIN_PATTERN)]
        return old.cases[self.rng.choice(own)].rules[0] if own else None

    def _reshaped(self, old: Hypothesis, word: str | None) -> Hypothesis:
        """Gives a word other numbers of arguments, or adds or removes the join."""
        rng, gone = self.rng, [x for x in old.cases if (word in x if word else x == JOIN_PATTERN)]
        if not word and gone:
            return old.with_rules((), gone)
        pattern: Pattern = JOIN_PATTERN
        if word:
            widest = 1 if JOIN_PATTERN in old.cases else rng.randint(1, 2)
            room = (min(side, widest) for side in self.problem.room(word))
            before, after = (max(rng.randint(0, x), rng.randint(0, x)) for x in room)
            pattern = (*[ARGUMENT] * before, word, *[ARGUMENT] * after)
        if not (arity := len(rules.variables(pattern))) and word:
            value = (
                self.problem.lexicon.narrow.get(word)
                or rng.choice(self.problem.uses[word]).target[:1]
            )
            return old.with_rules((), gone).with_words({word: value})
        template = Template(rng.sample(range(arity), arity))
        return old.with_rules([Rule(pattern, template, *rng.choice(old.places()))], gone)

    def _moved(self, old: Hypothesis, word: str | None) -> Hypothesis:
        """Moves a word's rule to another priority, alone or with its whole level."""
        if not (rule := self._rule(old, word)):
            return self._reshaped(old, word)
        level, place = old.levels[rule.pattern], self.rng.choice(old.places())
        if self.rng.random() < tuning.SECOND_CHANGE:
            place = self.rng.choice((place, (level[0], not level[1])))
            return old.with_levels({x: place for x in old.levels if old.levels[x] == level})
        return old.with_levels({rule.pattern: place})

    def _repeated(self, old: Hypothesis, word: str | None) -> Hypothesis:
        """Makes a word repeat its arguments, which no target shows while other rules are wrong."""
        if not self._rule(old, word) or self.rng.random() < 1 / 2:
            old = self._reshaped(old, word)
        if not (rule := self._rule(old, word)):
            return old
        arity = len(rules.variables(rule.pattern))
        parts = self.rng.sample(range(arity), arity) * self.rng.randint(1, tuning.REPEATS)
        return old.with_rules([rule._replace(template=Template(parts))])

    def _once(self, old: Hypothesis, word: str | None) -> Hypothesis:
        rule = self._rule(old, word)
        return old.with_rules(
            [rule._replace(template=Template(dict.fromkeys(rule.template)))] if rule else []
        )

    def _reread(self, old: Hypothesis, example: Example, word: str | None) -> Hypothesis:
        """Reads a word's template off the target: exactly if the lengths work out, or loosely."""
        rng, target, trees = self.rng, example.target, old.trees(example.command)
        nodes = [x for tree in trees for x in tree.walk()]
        own = [x for x in nodes if (x.rule == self._rule(old, word) if x.rule else x.head == word)]
        if not own or len(nodes) > _MOST_NODES:
            return old
        node = rng.choice(own)
        output = "".join(old.around(tree, node).value for tree in trees)
        text, arguments = spans.filling(output, target), tuple(x.value for x in node.children)
        start = rng.choice((output.find(HOLE_VALUE), rng.randint(0, len(target))))
        if not node.rule:
            return old.with_words({node.head: text or target[start : start + 1]})
        seen = [templates.Observation(arguments, text or "", example)]
        if text and rng.random() < 1 / 2:
            _, template = templates.cheapest(seen, old.alphabet, self.problem.effort, False) or (
                0,
                None,
            )
        else:
            parts = _followed(
                target, max(0, target.find(rng.choice(arguments), start)), arguments, rng
            )
            template = Template(parts[: rng.choice((None, rng.randint(1, 1 + len(parts))))])
        return old.with_rules([node.rule._replace(template=template)]) if template else old


def suits(hypothesis: Hypothesis) -> bool:
    """Whether a grammar is of the kind that mutations make: a few words, each with one template."""
    is_plain = not hypothesis.classes and not any(x.tests for x in hypothesis.cases.values())
    return is_plain and len(hypothesis.words) <= 2 * tuning.OPEN_VOCABULARY


def anneal(state: State, propose: Proposer) -> bool:
    """Offers what a proposer suggests, ever less leniently, and keeps the cheapest hypothesis.

    `dax fep lug -> L D L D` fails under `$1 fep $2 -> $1 $2`, but less so under `$2 $1`.
    """
    chain, best, rng = copy.copy(state), copy.copy(state), state.problem.rng
    steps, hot = tuning.STEPS * min(len(state.uses), tuning.OPEN_VOCABULARY), tuning.HOT
    with state.effort.limited():
        for step in range(steps):
            temperature = hot * (tuning.COLD / hot) ** (step / steps)
            pool = rng.choice((chain.wrong, chain.wrong, None)) or chain.examples
            for new in propose(chain.hypothesis, pool[int(len(pool) * rng.random() ** 2)], rng):
                if new is not chain.hypothesis and chain.offer(
                    new, temperature * rng.expovariate(1)
                ):
                    best = copy.copy(chain) if chain.cost < best.cost - TOLERANCE else best
    has_moved = best.hypothesis is not state.hypothesis
    vars(state).update(vars(best))
    return has_moved
