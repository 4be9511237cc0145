"""The first half of algorithm 2: align every two episodes, and put variables where they differ."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.words import Words
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper.cscg import subsequences
from mirage_jax.system2.paper.cscg.episodes import DecodedPair
from mirage_jax.system2.paper.cscg.primitives import Primitives
from mirage_jax.system2.paper.cscg.subsequences import Gap

Parts = tuple[Part, ...]


class Alignment(NamedTuple):
    """What two aligned episodes share. An int is a variable: `(0, "twice") -> (0, 0)`."""

    command: Parts
    output: Parts

    @property
    def variables(self) -> int:
        return len(Template(self.command).arguments)


class Aligner:
    """Aligns episodes by the longest common subsequence of their modifiers.

    Primitives do not count towards its length, since two episodes often share one by chance. A
    variable stands for a primitive in one episode. In the other, it may also stand for a longer
    part that is a command by itself. Two longer parts would prove little, as neither need be an
    argument: `walk and walk thrice` and `run and run thrice` only seem to double something.
    """

    def __init__(self, episodes: Sequence[DecodedPair], primitives: Primitives) -> None:
        self._primitives = primitives.actions
        self._outputs = {e.pair.command: e.pair.actions for e in episodes}
        self._outputs |= {(word,): actions for word, actions in primitives.actions.items()}
        self._places = {e.pair.command: primitives.modifier_places(e) for e in episodes}
        self._modifiers = {c: tuple(c[at] for at in places) for c, places in self._places.items()}

    def __call__(self, a: Pair, b: Pair) -> Alignment | None:
        """The alignment of two episodes, if their outputs differ only as their commands do."""
        command: list[int | str] = []
        values: list[Gap] = []
        for first, second in self._parts(a.command, b.command):
            if first == second:
                command += first
            elif 1 in (len(first), len(second)) and self._outputs.keys() >= {first, second}:
                command.append(len(values))
                values.append((self._outputs[first], self._outputs[second]))
            else:
                return None
        is_injective = len(set(values)) == len(values)
        if len(command) > 1 and is_injective:
            output = _common_output(a.actions, b.actions, values)
            if output is not None and set(output) >= set(range(len(values))):
                return Alignment(tuple(command), output)
        return None

    def _parts(self, a: Words, b: Words) -> list[Gap]:
        """Cuts two commands into parts that face each other. Runs of primitives go word by word."""
        common = [
            (self._places[a][i], self._places[b][j])
            for i, j in subsequences.longest_common(self._modifiers[a], self._modifiers[b])
        ]
        shared = [a[i : i + 1] for i, _ in common]
        parts: list[Gap] = []
        for (first, second), word in zip(
            subsequences.gaps(a, b, common), [*shared, ()], strict=True
        ):
            if len(first) == len(second) and self._primitives.keys() >= {*first, *second}:
                parts += [((x,), (y,)) for x, y in zip(first, second, strict=True)]
            else:
                parts.append((first, second))
            parts.append((word, word))
        return parts


def _common_output(a: Words, b: Words, values: Sequence[Gap]) -> Parts | None:
    """Writes two outputs as one, in their common actions and in variables with these values."""
    longest_first = sorted(enumerate(values), key=lambda item: -sum(map(len, item[1])))
    output: list[int | str] = []
    while a or b:
        options: list[tuple[int | str, Gap]] = [*longest_first, *((x, ((x,), (x,))) for x in a[:1])]
        for part, (first, second) in options:
            if (first or second) and a[: len(first)] == first and b[: len(second)] == second:
                output.append(part)
                a, b = a[len(first) :], b[len(second) :]
                break
        else:
            return None
    return tuple(output)


def _prediction(
    alignment: Alignment, command: Words, primitives: Mapping[str, Words]
) -> Words | None:
    """What an alignment makes of a command that has a primitive for each variable, or None."""
    if len(command) != len(alignment.command):
        return None
    values = []
    for part, word in zip(alignment.command, command, strict=True):
        if isinstance(part, int) and word in primitives:
            values.append(primitives[word])
        elif part != word:
            return None
    return sum(Template(alignment.output).evaluate(values, lambda action: (action,)), ())


def validated(
    episodes: Sequence[DecodedPair], primitives: Primitives, support: int, effort: Effort
) -> dict[Alignment, int]:
    """The distinct alignments that hold in `support` episodes, each with the number of those.

    One is left out if it is more often wrong than right, or if it only fills a variable of another
    with a primitive, as `walk around $1` does in `$1 around $2`.
    """
    align, pairs = Aligner(episodes, primitives), [episode.pair for episode in episodes]
    sources: dict[Alignment, set[int]] = collections.defaultdict(set)
    for (i, a), (j, b) in itertools.combinations_with_replacement(enumerate(pairs), 2):
        if not effort.is_spent and (alignment := align(a, b)):
            sources[alignment] |= {i, j}

    right: dict[Alignment, set[int]] = {}
    for alignment in itertools.takewhile(lambda _: not effort.is_spent, sources):
        predictions = (_prediction(alignment, pair.command, primitives.actions) for pair in pairs)
        verdicts = {i: x == pairs[i].actions for i, x in enumerate(predictions) if x is not None}
        holds = {i for i in verdicts if verdicts[i]}
        if len(holds | sources[alignment]) >= support and 2 * len(holds) >= len(verdicts):
            right[alignment] = holds

    def is_instance(narrow: Alignment) -> bool:
        covering = (wide for wide in right if right[narrow] and right[narrow] <= right[wide])
        return any(wide.variables > narrow.variables for wide in covering)

    return {x: len(right[x] | sources[x]) for x in right if not is_instance(x)}
