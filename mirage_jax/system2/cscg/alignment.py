"""The first half of algorithm 2: align episodes, and put variables where they differ."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.words import Words
from mirage_jax.system2.cscg.episodes import DecodedPair
from mirage_jax.system2.rules import Parts

Primitives = Mapping[str, Words]

_NEARLY_ALWAYS = 0.9


@dataclasses.dataclass(frozen=True)
class Alignment:
    """The pattern that aligned episodes share. An int is a variable: `(0, "twice") -> (0, 0)`."""

    command: Parts
    output: Parts


def _agreement(a: DecodedPair, b: DecodedPair) -> float:
    """The share of two aligned episodes' common symbols that are decoded to the same clone.

    It weighs evidence and never filters it: EM often gives one role several clones.
    """
    tokens = zip(*((*e.pair.command, None, *e.pair.actions) for e in (a, b)), strict=False)
    same = [i == j for (x, y), i, j in zip(tokens, a.clones, b.clones, strict=False) if x == y]
    return sum(same) / max(1, len(same))


def _substitutions(a: Pair, b: Pair) -> Iterator[tuple[str, str]]:
    """If two pairs differ in just one word and one action, yields each word with its action."""
    words, actions = (
        {(x, y) for x, y in zip(first, second, strict=True) if x != y}
        for first, second in zip(a, b, strict=True)
    )
    if len(words) == len(actions) == 1:
        yield from zip(words.pop(), actions.pop(), strict=True)


def vote_lexicon(episodes: Sequence[DecodedPair], support: int) -> dict[str, Words]:
    """The words that stand alone, and those that aligned episodes exchange along with an action."""
    by_size = collections.defaultdict(list)
    for episode in episodes:
        by_size[len(episode.pair.command), len(episode.pair.actions)].append(episode)
    votes: dict[tuple[str, str], float] = collections.defaultdict(float)
    for a, b in (two for group in by_size.values() for two in itertools.combinations(group, 2)):
        for entry in _substitutions(a.pair, b.pair):
            votes[entry] += 1 + _agreement(a, b)
    lexicon: dict[str, Words] = {}
    for (word, action), weight in sorted(votes.items(), key=lambda item: item[1]):
        # A primitive implies its action. A modifier that was exchanged with one does not.
        present = [action in e.pair.actions for e in episodes if word in e.pair.command]
        if weight >= support and sum(present) >= _NEARLY_ALWAYS * len(present):
            lexicon[word] = (action,)
    return lexicon | {
        e.pair.command[0]: e.pair.actions for e in episodes if len(e.pair.command) == 1
    }


def _abstract(pair: Pair, lexicon: Primitives) -> Alignment | None:
    """The pair with variables for its primitives, if the map from variables is injective."""
    values = [lexicon[word] for word in pair.command if word in lexicon]
    if not all(values) or len({value[0] for value in values}) < len(values):
        return None
    numbers = itertools.count()
    command = tuple(next(numbers) if word in lexicon else word for word in pair.command)
    output: list[int | str] = []
    rest = pair.actions
    while rest:
        found = next((i for i, value in enumerate(values) if rest[: len(value)] == value), None)
        output.append(rest[0] if found is None else found)
        rest = rest[1 if found is None else len(values[found]) :]
    return Alignment(command, tuple(output))


def _prediction(pattern: Alignment, command: Words, lexicon: Primitives) -> Words | None:
    """What a pattern makes of a command, or None if it does not match."""
    if len(command) != len(pattern.command):
        return None
    values = []
    for part, word in zip(pattern.command, command, strict=True):
        if isinstance(part, int) and word in lexicon:
            values.append(lexicon[word])
        elif part != word:
            return None
    return sum(Template(pattern.output).evaluate(values, lambda action: (action,)), ())


def patterns(
    episodes: Sequence[DecodedPair], lexicon: Primitives, support: int
) -> dict[Alignment, float]:
    """The distinct patterns that validate on `support` episodes, weighted by their evidence.

    Episodes with the same pattern have the same longest common subsequence, the words outside the
    lexicon. So grouping by pattern aligns all pairs of episodes at once.
    """
    weights = {}
    for pattern in dict.fromkeys(_abstract(episode.pair, lexicon) for episode in episodes):
        if pattern and len(pattern.command) > 1:
            valid = [
                e
                for e in episodes
                if _prediction(pattern, e.pair.command, lexicon) == e.pair.actions
            ]
            if len(valid) >= support:
                weights[pattern] = sum(1 + _agreement(valid[0], e) for e in valid)
    return weights


def empty_primitives(
    episodes: Sequence[DecodedPair], lexicon: Primitives, support: int
) -> dict[str, Words]:
    """The leftover words that fill variables of known patterns and add no action of their own."""
    known = patterns(episodes, lexicon, support)
    found: dict[str, Words] = {}
    for word in sorted({w for e in episodes for w in e.pair.command} - lexicon.keys()):
        trial = {**lexicon, word: ()}
        verdicts = [
            prediction == e.pair.actions
            for pattern in known
            if word not in pattern.command
            for e in episodes
            if word in e.pair.command
            if (prediction := _prediction(pattern, e.pair.command, trial)) is not None
        ]
        if sum(verdicts) >= max(support, _NEARLY_ALWAYS * len(verdicts)):
            found[word] = ()
    return found
