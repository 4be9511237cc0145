"""Random commands of any grammar.

A command grows from one atom, as patterns are put in place of atoms: `a`, then `a and a`, then
`a twice and a`. The priorities may regroup what was drawn, so its derivation need not be the tree
by which it grew.
"""

import itertools
import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from mirage_jax import limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.rules import ARGUMENT, ClassWord, Pattern
from mirage_jax.grammar.tokens import unknown_words
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

ONE_ATOM: Shape = (None,)

_COPIED_WORDS = 26
_MOST_FAILURES = 40  # In a row, after which a command is taken to be fully grown.
_REACH = 2 * limits.MAX_ARITY  # A keyword further away than this cannot compete.


def grown(shape: Shape, at: int, pattern: Shape) -> Shape:
    """A shape with a pattern in place of one atom."""
    return (*shape[:at], *pattern, *shape[at + 1 :])


def _spelled_out(keywords: Sequence[Keyword]) -> Shape:
    """The shape of a schema's pattern: `( $1 )` gives the keyword `(`, None and the keyword `)`."""
    inside = [item for keyword in keywords for item in (None, keyword)][1:]
    before, after = keywords[0].before, keywords[-1].after
    return (*[None] * before, *inside, *[None] * after)


def _copied_words(grammar: Grammar) -> Iterator[str]:
    """Some unknown words that the grammar would copy to its output: numerals, or else letters."""
    if grammar.settings.unknown == "refuse":
        return iter(())
    words: Iterable[str] = filter(str.isalpha, map(chr, range(ord("a"), sys.maxunicode)))
    if grammar.settings.unknown == "numbers":
        words = map(str, range(10 * _COPIED_WORDS))
    unknown = (word for word in words if unknown_words(grammar, (word,)) == [word])
    return itertools.islice(unknown, _COPIED_WORDS)


class Grower:
    """Draws the shapes of a grammar's commands, and fills them with words.

    Attributes:
      patterns: the shape of each pattern that has an argument.
    """

    def __init__(self, rng: random.Random, grammar: Grammar) -> None:
        self._rng, self._classes, lexicon = rng, grammar.classes, grammar.lexicon
        self.patterns = list(map(_spelled_out, lexicon.schemas))
        self._atoms: list[Pattern] = [
            *(tuple(word.split()) for word in (*lexicon.primitives, *_copied_words(grammar))),
            *(pattern for pattern in lexicon.cases if ARGUMENT not in pattern),
        ]
        if not self._atoms:
            raise InputError(
                "the grammar has no command, since it has no primitive that can be an argument, "
                "and copies no word"
            )
        class_words = {f"@{name}": ClassWord(name) for name in grammar.settings.keywords}
        self._phrases: dict[Keyword, Pattern] = {
            keyword: tuple(class_words.get(word, word) for word in keyword.modifier.split())
            for keyword in lexicon.keywords
        }

    def grow(
        self,
        depth: int | None = None,
        tokens: float = math.inf,
        branch: float = 0.5,
        accept: Callable[[Shape, int, Shape], bool] | None = None,
        start: tuple[Shape, int] = (ONE_ATOM, 0),
    ) -> Iterator[Keyword | None]:
        """Yields a shape from left to right, each item as soon as it is final.

        Args:
          depth: the patterns on the longest path. Without it, any atom may be the next to grow.
          tokens: the most tokens, joins included.
          branch: the chance that an argument off the longest path may grow too.
          accept: judges each growth, from the shape, the place of the atom, and the pattern.
          start: the shape to grow, and the place of the atom to begin with.
        """
        rng, (shape, at) = self._rng, start
        room = [0.0] * len(shape)  # How many more patterns may nest at each place.
        room[at] = math.inf if depth is None else depth
        done = failures = 0
        while failures < _MOST_FAILURES and (places := [i for i, x in enumerate(room) if x]):
            yield from shape[done : places[0]]
            done = places[0]
            if not (fitting := [x for x in self.patterns if len(shape) + len(x) - 1 <= tokens]):
                break
            pattern = rng.choice(fitting)
            at = rng.choice(places) if depth is None else places[0]
            if accept is None or accept(shape, at, pattern):
                shape, failures = grown(shape, at, pattern), 0
                room[at : at + 1] = self._shared(room[at], pattern, branch)
            else:
                failures += 1
        yield from shape[done:]

    def _shared(self, room: float, pattern: Shape, branch: float) -> list[float]:
        """Says how many more patterns may nest at each place of a new one.

        One argument gets all the room that is left, so that the wanted depth is reached. Each of
        the others gets a random part of it, with the chance `branch`.
        """
        if room == math.inf:
            return [0 if keyword else room for keyword in pattern]
        rng = self._rng
        deepest = rng.choice([i for i, keyword in enumerate(pattern) if not keyword])

        def share(place: int) -> float:
            if place == deepest:
                return room - 1
            return rng.randrange(int(room)) * (rng.random() < branch)

        return [0 if keyword else share(i) for i, keyword in enumerate(pattern)]

    def words(self, shape: Iterable[Keyword | None]) -> Words:
        """Writes out a shape, with random primitives and class words."""
        rng = self._rng
        phrases = (self._phrases[item] if item else rng.choice(self._atoms) for item in shape)
        return tuple(
            word
            for item in itertools.chain.from_iterable(phrases)
            for word in (
                rng.choice(self._classes[item.name]) if isinstance(item, ClassWord) else str(item)
            ).split()
        )

    def wordings(self, shape: Shape) -> int:
        """The number of ways in which `words` can write out a shape."""

        def ways(phrase: Pattern) -> int:
            return math.prod(len(self._classes[x.name]) for x in phrase if isinstance(x, ClassWord))

        atoms = sum(map(ways, self._atoms)) ** shape.count(None)
        return atoms * math.prod(ways(self._phrases[keyword]) for keyword in shape if keyword)


def _fires_first(shape: Shape, at: int, pattern: Shape) -> bool:
    """Whether a pattern in place of the atom at `at` would fire in the first step."""
    before = shape[max(0, at - _REACH) : at]
    settled = stepper.settled([*before, *pattern, *shape[at + 1 : at + 1 + _REACH]])
    return all(i in settled for i, keyword in enumerate(pattern, len(before)) if keyword)


def random_shape(rng: random.Random, grammar: Grammar, tokens: int) -> Shape:
    """The shape of a command that the stepper finishes, with at most `tokens` tokens.

    It ends less than one pattern short of that, unless each further growth could get stuck.
    """
    grower, syntax = Grower(rng, grammar), grammar.syntax
    # Regrouping can leave a schema short of an argument, or part it from an optional keyword.
    may_get_stuck = syntax.is_wide or syntax.neighbours
    while True:
        shape = tuple(grower.grow(tokens=tokens, accept=_fires_first if may_get_stuck else None))
        if not (may_get_stuck and stepper.parse(syntax, shape).error):
            return shape


def command_of_length(rng: random.Random, grammar: Grammar, tokens: int) -> Words:
    """A command that the stepper finishes, with nearly `tokens` tokens, and no more."""
    return Grower(rng, grammar).words(random_shape(rng, grammar, tokens))


def random_command(rng: random.Random, grammar: Grammar, depth: int, branch: float = 0.5) -> Words:
    """A command in which up to `depth` schemas nest as it is drawn. It need not have an answer."""
    grower = Grower(rng, grammar)
    return grower.words(grower.grow(depth, branch=branch))
