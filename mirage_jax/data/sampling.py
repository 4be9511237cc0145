"""New pairs, drawn from any grammar."""

import collections
import functools
import itertools
import logging
import math
import random
from collections.abc import Iterator

from mirage_jax import arguments, limits
from mirage_jax.data.commands import ONE_ATOM, Grower, grown
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar import matches, stepper
from mirage_jax.grammar.cases import before_whole
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.rules import ARGUMENT
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

DEFAULT_DEPTH = 3
MAX_DEPTH = 50
DEFAULT_MAX_ACTIONS = 10_000

_SIDE_BRANCHES = 1.5  # The mean number along the deepest path. Few keep a deep command short.
_ROUNDS = 30  # Further rounds of growth, since regrouping may make a command shallower.
_PATIENCE = 20_000  # Words drawn in vain, after which no further command is expected.
_MOST_SHAPES = 20_000  # Counting a language stops here, which takes a second or two.
_REMEMBERED_SHAPES = 2**13  # Most commands grow through the same small shapes.

_log = logging.getLogger(__name__)


@arguments.checked
def sample_pairs(
    grammar: Grammar,
    count: arguments.Count | None = None,
    depth: int = DEFAULT_DEPTH,
    *,
    min_depth: int = 0,
    seed: arguments.Count = 0,
    distinct: bool = True,
    max_actions: arguments.Amount = DEFAULT_MAX_ACTIONS,
) -> Iterator[Pair]:
    """Yields random commands of a grammar, each with the actions that `interpret` gives it.

    It raises `InputError` at once if `count` is more than a small language has. Otherwise it ends
    early, with a warning, if it finds no further command within the bounds.

    Args:
      grammar: the language. If it copies unknown words, letters or small numerals serve as such.
      count: how many pairs. By default there is no end.
      depth: the most schemas that nest in a command's derivation. A primitive has depth 0.
      min_depth: the fewest.
      seed: the same seed gives the same pairs.
      distinct: whether no command comes twice. Without that, memory does not grow.
      max_actions: commands with a longer output are left out.

    >>> from mirage_jax import parse_grammar
    >>> grammar = parse_grammar("a -> A \\n @1 $1 twice -> $1 $1")
    >>> print(*sample_pairs(grammar, count=1, depth=2, min_depth=2))
    a twice twice -> A A A A
    """
    if not 0 <= min_depth <= depth <= MAX_DEPTH:
        raise InputError(
            f"the depths are {min_depth} to {depth}; they must rise, and lie in 0 to {MAX_DEPTH}"
        )
    sampler = _Sampler(grammar, range(min_depth, depth + 1), max_actions, random.Random(int(seed)))
    if count and distinct and (most := sampler.most_commands(enough=count)) < count:
        raise InputError(
            f"{count:,} different commands are asked for, but the grammar gives at most {most:,} "
            f"up to depth {depth}; lower `count`, raise `depth`, or allow repeats with "
            "`distinct=False`"
        )
    return itertools.islice(sampler.pairs(distinct), count)


def _depth(schema: Schema, *below: int) -> int:
    """The depth of a result, from those of its variables. A pattern with no argument adds none."""
    return (ARGUMENT in schema.pattern) + max(below)


class _Sampler:
    """Draws commands whose derivations have the wanted depths.

    The priorities may regroup what was drawn, or leave a schema short of arguments. So the stepper
    judges each growth, and the depth that counts is that of its derivation.
    """

    def __init__(
        self, grammar: Grammar, depths: range, max_actions: float, rng: random.Random
    ) -> None:
        self._grammar, self._depths, self._max_actions = grammar, depths, max_actions
        self._rng, self._grower = rng, Grower(rng, grammar)
        self._atom_depths = functools.lru_cache(_REMEMBERED_SHAPES)(self._parsed_depths)

    def pairs(self, distinct: bool) -> Iterator[Pair]:
        seen: set[int] = set()  # A hash takes far less memory than its command.
        found = in_vain = 0
        while in_vain < _PATIENCE:
            command = self._command(self._rng.choice(self._depths))
            if hash(command) in seen or (actions := self._actions(command)) is None:
                in_vain += len(command)
                continue
            if distinct:
                seen.add(hash(command))
            found, in_vain = found + 1, 0
            yield Pair(command, actions, found)
        _log.warning(
            "After %d pairs, no further command turned up with a depth of %d to %d and at most %d "
            "actions.",
            *(found, self._depths[0], self._depths[-1], self._max_actions),
        )

    def most_commands(self, enough: int) -> float:
        """An upper bound on the commands that can be drawn, or infinity if there may be `enough`.

        It lists all shapes up to the depth, and counts the ways to fill each with words.
        """
        waiting, tried = collections.deque([ONE_ATOM]), {ONE_ATOM}
        total = self._grower.wordings(ONE_ATOM)
        while waiting:
            shape = waiting.popleft()
            atoms = [at for at, keyword in enumerate(shape) if keyword is None]
            for at, pattern in itertools.product(atoms, self._grower.patterns):
                if total >= enough or len(tried) > _MOST_SHAPES:
                    return math.inf
                if (larger := grown(shape, at, pattern)) not in tried:
                    tried.add(larger)
                    if (depths := self._atom_depths(larger)) and max(depths) <= self._depths[-1]:
                        total += self._grower.wordings(larger)
                        waiting.append(larger)
        return total

    def _command(self, wanted: int) -> Words:
        """Grows a command at one of its deepest atoms, until its derivation is `wanted` deep."""

        def accept(shape: Shape, at: int, pattern: Shape) -> bool:
            depths = self._atom_depths(grown(shape, at, pattern))
            return depths is not None and max(depths) <= wanted

        shape, depths = ONE_ATOM, [0]
        branch = min(0.5, _SIDE_BRANCHES / max(1, wanted))
        for _ in range(_ROUNDS + wanted):
            if (depth := max(depths)) == wanted:
                break
            deepest = self._rng.choice([i for i, x in enumerate(depths) if x == depth])
            start = shape, deepest
            shape = tuple(
                self._grower.grow(wanted - depth, branch=branch, accept=accept, start=start)
            )
            depths = self._atom_depths(shape) or depths
        return self._grower.words(shape)

    def _parsed_depths(self, shape: Shape) -> list[int] | None:
        """How many schemas lie above each atom, or None if the stepper cannot finish the shape.

        A keyword gets 0, so the shape of `a twice and b` gives [2, 0, 0, 1].
        """
        parse = stepper.parse(self._grammar.syntax, shape)
        if parse.error or len(shape) > limits.MAX_COMMAND_TOKENS:
            return None
        depths = [0] * len(shape)

        def deepen(_: object, arguments: list[list[int]]) -> list[int]:
            below = list(itertools.chain.from_iterable(arguments))
            for at in below:
                depths[at] += 1
            return below

        matches.reduce(([at] for at in range(len(shape))), parse.matches, deepen)
        return depths

    def _actions(self, command: Words) -> Words | None:
        """The output, if the command keeps to the bounds as the grammar reads it.

        That can differ from what was drawn: two words may meet and form a phrase, for example.
        """
        try:
            atoms = stepper.final_atoms(self._grammar, command)
            depth = max(x.fold(lambda _: 0, _depth) for x in before_whole(atoms))
            fits = depth in self._depths and sum(atom.size for atom in atoms) <= self._max_actions
            return expand(atoms) if fits else None
        except InputError:
            return None
