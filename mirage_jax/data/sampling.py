"""New pairs, drawn from any grammar."""

import collections
import itertools
import logging
import math
import random
import sys
from collections.abc import Iterator, Sequence

from mirage_jax import arguments, limits
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar import matches, stepper
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.schemas import Keyword
from mirage_jax.grammar.tokens import unknown_words
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words

DEFAULT_DEPTH = 3
MAX_DEPTH = 50
DEFAULT_MAX_ACTIONS = 10_000

_ONE_ATOM: Shape = (None,)
_COPIED_WORDS = 26
_DEEPENING = 0.5  # The chance that the deepest atom is the next to grow, and not just any atom.
_GOING_ON = 0.6  # The chance of another try at growing, once a command is as deep as it is to be.
_MOST_FAILURES = 30  # In a row, after which a command is taken to be fully grown.
_PATIENCE = 20_000  # Words drawn in vain, after which no further command is expected.
_MOST_SHAPES = 20_000  # Counting a language stops here, which takes a second or two.

_log = logging.getLogger(__name__)


def sample_pairs(
    grammar: Grammar,
    count: int | None = None,
    depth: int = DEFAULT_DEPTH,
    *,
    min_depth: int = 0,
    seed: int = 0,
    distinct: bool = True,
    max_actions: int = DEFAULT_MAX_ACTIONS,
) -> Iterator[Pair]:
    """Yields random commands of a grammar, each with the actions that `interpret` gives it.

    It raises `InputError` at once if `count` is more than a small language has. Otherwise it ends
    early, with a warning, if it finds no further command within the bounds.

    Args:
      grammar: the language. If it copies unknown words, single letters serve as such.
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
    arguments.check(Grammar, grammar=grammar)
    arguments.check(arguments.INTEGER, depth=depth, min_depth=min_depth)
    arguments.check(arguments.COUNT, seed=seed)
    arguments.check(arguments.AMOUNT, max_actions=max_actions)
    arguments.check_optional(arguments.COUNT, count=count)
    arguments.check(arguments.SWITCH, distinct=distinct)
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


def _atom_words(grammar: Grammar) -> list[str]:
    """The primitives, and some words without a rule if the grammar copies those."""
    words = list(grammar.primitives)
    if grammar.settings.unknown == "copy":
        letters = filter(str.isalpha, map(chr, range(ord("a"), sys.maxunicode)))
        unknown = (letter for letter in letters if unknown_words(grammar, (letter,)))
        words += itertools.islice(unknown, _COPIED_WORDS)
    if not words:
        raise InputError("the grammar has no command, since it has no primitive and copies no word")
    return words


def _pattern(keywords: Sequence[Keyword]) -> Shape:
    """A schema's keywords, with an atom for each argument."""
    first, *later = keywords
    inside = itertools.chain.from_iterable((None, keyword) for keyword in later)
    return (*[None] * first.before, first, *inside, *[None] * keywords[-1].after)


def _atoms(shape: Shape) -> list[int]:
    return [at for at, keyword in enumerate(shape) if keyword is None]


def _grown(shape: Shape, at: int, pattern: Shape) -> Shape:
    return (*shape[:at], *pattern, *shape[at + 1 :])


class _Sampler:
    """Grows commands from one atom, by putting patterns in place of atoms.

    The priorities may regroup what was drawn, or leave a schema short of arguments. So the stepper
    judges each growth, and the depth that counts is that of its derivation.
    """

    def __init__(
        self, grammar: Grammar, depths: range, max_actions: int, rng: random.Random
    ) -> None:
        self._grammar, self._depths, self._max_actions = grammar, depths, max_actions
        self._rng = rng
        self._words = _atom_words(grammar)
        self._patterns = [_pattern(keywords) for keywords in grammar.lexicon.schemas]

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

        It tries every growth of every shape. Each atom of a shape may then be any of the words.
        """
        waiting, tried = collections.deque([_ONE_ATOM]), {_ONE_ATOM}
        total = len(self._words)
        while waiting:
            shape = waiting.popleft()
            for at, pattern in itertools.product(_atoms(shape), self._patterns):
                if total >= enough or len(tried) > _MOST_SHAPES:
                    return math.inf
                if (grown := _grown(shape, at, pattern)) not in tried:
                    tried.add(grown)
                    if (depths := self._atom_depths(grown)) and max(depths) <= self._depths[-1]:
                        total += len(self._words) ** len(_atoms(grown))
                        waiting.append(grown)
        return total

    def _command(self, wanted: int) -> Words:
        rng = self._rng
        shape = _ONE_ATOM
        depth = deepest = failures = 0
        while self._patterns and wanted and failures < _MOST_FAILURES:
            if depth == wanted and rng.random() > _GOING_ON:
                break
            atoms = _atoms(shape)
            at = deepest if depth < wanted and rng.random() < _DEEPENING else rng.choice(atoms)
            grown = _grown(shape, at, rng.choice(self._patterns))
            if (depths := self._atom_depths(grown)) and max(depths) <= wanted:
                shape, depth, failures = grown, max(depths), 0
                deepest = rng.choice([i for i, x in enumerate(depths) if x == depth])
            else:
                failures += 1
        return split_words(item.modifier if item else rng.choice(self._words) for item in shape)

    def _atom_depths(self, shape: Shape) -> list[int] | None:
        """How many schemas lie above each atom, with 0 for a keyword, if the stepper ends it."""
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
            depth = max(atom.fold(lambda _: 0, lambda _, *xs: 1 + max(xs)) for atom in atoms)
            fits = depth in self._depths and sum(atom.size for atom in atoms) <= self._max_actions
            return expand(atoms) if fits else None
        except InputError:
            return None
