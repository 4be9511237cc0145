"""Made-up languages: the evidence that Mirage is not fitted to SCAN."""

import dataclasses
import random
from collections.abc import Callable, Iterable, Sequence

from mirage_jax.data.commands import random_command
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.stepper import final_atoms
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

SYLLABLES = tuple(c + v + e for c in "bdfgklmpstvwz" for v in "aeiou" for e in "bfgkmpx")
_COLOURS = ("RED", "GREEN", "BLUE", "YELLOW", "PURPLE", "PINK", "BLACK", "WHITE")
_ATTEMPTS_PER_PAIR = 200


@dataclasses.dataclass(frozen=True)
class Episode:
    """A language, the pairs to learn it from, and the pairs to test on."""

    grammar: Grammar
    study: list[Pair]
    queries: list[Pair]


def _template(rng: random.Random, arity: int, most: int) -> tuple[int, ...]:
    slots = [*range(arity), *rng.choices(range(arity), k=rng.randint(2, most) - arity)]
    return tuple(rng.sample(slots, len(slots)))


def _lexicon(rng: random.Random, primitives: int, more: int) -> tuple[dict[str, Words], list[str]]:
    words = rng.sample(SYLLABLES, primitives + more)
    actions = [(colour,) for colour in rng.sample(_COLOURS, primitives)]
    return dict(zip(words, actions, strict=False)), words[primitives:]


def random_grammar(
    rng: random.Random, schemas: int, primitives: int = 6, slots: int = 3
) -> Grammar:
    """Prefix, infix and postfix modifiers, with tied priorities and both groupings."""
    lexicon, modifiers = _lexicon(rng, primitives, schemas)
    kinds = rng.sample([(1, 1), (1, 0), (0, 1)], 3)
    groups_right = [rng.random() < 0.5 for _ in modifiers]
    rules = []
    for word, (before, after) in zip(
        modifiers, kinds + rng.choices(kinds, k=schemas), strict=False
    ):
        level, template = rng.randrange(schemas), _template(rng, before + after, slots)
        rules.append(Schema(word, before, after, template, level, groups_right[level]))
    return Grammar(lexicon, tuple(rules))


def labelled(
    grammar: Grammar, draw: Callable[[], Words], count: int, max_actions: int = 10_000
) -> list[Pair]:
    """Labels drawn commands with the stepper, until it has finished `count` distinct ones.

    A language with too few such commands gives fewer.
    """
    pairs: list[Pair] = []
    seen: set[Words] = set()
    misses = 0
    while len(pairs) < count and misses < _ATTEMPTS_PER_PAIR:
        command, misses = draw(), misses + 1
        if command in seen:
            continue
        seen.add(command)
        try:
            atoms = final_atoms(grammar, command)
        except InputError:
            continue
        if sum(atom.size for atom in atoms) <= max_actions:
            pairs.append(Pair(command, expand(atoms), len(pairs) + 1))
            misses = 0
    return pairs


def _marked(schema: Schema) -> Template:
    mark = schema.modifier.upper()
    return Template((mark, *schema.template[1:], mark))


def deep_episode(
    seed: int, study: int = 1500, queries: int = 200, depth: int = 4, marked: bool = True
) -> Episode:
    """A language of 4 to 8 schemas, studied on two-deep commands and tested on deeper ones.

    If `marked`, each prefix and postfix wraps its output in an action of its own. Otherwise they
    only repeat their argument, so they commute, and no two-deep pair shows which goes first.
    """
    rng = random.Random(seed)
    grammar = random_grammar(rng, rng.randint(4, 8), primitives=8)
    schemas = (
        s._replace(template=_marked(s)) if marked and s.arity == 1 else s for s in grammar.schemas
    )
    grammar = Grammar(grammar.primitives, tuple(schemas))
    return Episode(
        grammar,
        labelled(grammar, lambda: random_command(rng, grammar, 2, branch=1), study),
        labelled(grammar, lambda: random_command(rng, grammar, depth), queries),
    )


def few_shot_episode(seed: int) -> Episode:
    """A language in the style of Lake and Baroni (2023), with 14 study pairs and 10 queries.

    It has four primitives, three postfix or infix modifiers with templates of up to eight slots,
    and plain juxtaposition. One to three primitives stand alone in the study pairs; the other
    pairs are random commands of up to 8 words and 16 actions, redrawn until each word is in two.
    """
    rng = random.Random(seed)
    while True:
        lexicon, modifiers = _lexicon(rng, 4, 3)
        groups_right = [rng.random() < 0.5 for _ in range(4)]
        rules = []
        for word in (*modifiers, JOIN):
            after, level = 1 if word == JOIN else rng.randint(0, 1), rng.randrange(4)
            template = (0, 1) if word == JOIN else _template(rng, 1 + after, 8)
            rules.append(Schema(word, 1, after, template, level, groups_right[level]))
        grammar = Grammar(lexicon, tuple(rules))

        def draw(grammar: Grammar = grammar) -> Words:
            while len(command := random_command(rng, grammar, rng.randint(1, 3))) > 8:
                pass
            return command

        alone = [Pair((w,), lexicon[w]) for w in rng.sample(list(lexicon), rng.randint(1, 3))]
        for _ in range(20):
            pairs = alone + labelled(grammar, draw, 24 - len(alone), max_actions=16)
            uses = [sum(w in pair.command for pair in pairs[:14]) for w in (*lexicon, *modifiers)]
            if len(pairs) == 24 and min(uses) >= 2:
                return Episode(grammar, pairs[:14], pairs[14:])


def with_wrong_outputs(pairs: Sequence[Pair], share: float, seed: int) -> list[Pair]:
    """Gives a share of the pairs another pair's output, as label noise."""
    if len({pair.actions for pair in pairs}) < 2:
        raise InputError("label noise needs at least two different outputs")
    rng, noisy = random.Random(seed), list(pairs)
    for i in rng.sample(range(len(pairs)), round(share * len(pairs))):
        while noisy[i].actions == pairs[i].actions:
            noisy[i] = dataclasses.replace(pairs[i], actions=rng.choice(pairs).actions)
    return noisy


def renamed(pairs: Iterable[Pair], seed: int = 0) -> list[Pair]:
    """Replaces every word and action by a made-up one. A seed gives a word the same name always."""
    names: dict[str, str] = {}

    def rename(words: Words) -> Words:
        for word in words:
            if word not in names:
                names[word] = "".join(random.Random(f"{seed} {word}").choices(SYLLABLES, k=4))
        return tuple(map(names.__getitem__, words))

    return [Pair(rename(pair.command), rename(pair.actions), pair.line) for pair in pairs]


def mirrored(pairs: Iterable[Pair]) -> list[Pair]:
    """Reverses every command, so that postfixes become prefixes and grouping turns round."""
    return [Pair(pair.command[::-1], pair.actions, pair.line) for pair in pairs]
