"""Made-up tasks of the kinds that people bring, to develop the miner on and to measure it."""

import dataclasses
import random
import re

from mirage_jax.data.commands import command_of_length
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings, Words, split_words
from mirage_jax.languages import modifier_languages, pattern_languages

_KEYWORDS = (4, 12)
_MARKS = "()[],;:.!?+-*/=<>&|^~%"
_NAMES = 300
_SHARES = {"copy": 0.3, "punctuation": 0.4, "case": 0.3, "nothing alone": 0.5, "wide": 0.1}
_MARKED_WORDS = 0.4  # With punctuation, this share of the keywords' words become marks.
_STUDY_TOKENS, _QUERY_TOKENS = 16, 24
_MOST_ACTIONS = 60


def _with_marks(grammar: Grammar, rng: random.Random) -> Grammar:
    """Replaces some of the words that only keywords have by punctuation marks."""
    words = {w for keyword in grammar.lexicon.keywords for w in split_words(keyword.modifier)}
    words -= set(split_words(grammar.primitives))
    chosen = rng.sample(sorted(words), round(_MARKED_WORDS * len(words)))
    marks = dict(zip(chosen, rng.sample(_MARKS, len(chosen)), strict=True))

    schemas = (
        schema._replace(
            pattern=tuple(marks.get(x, x) if isinstance(x, str) else x for x in schema.pattern)
        )
        for schema in grammar.schemas
    )
    return dataclasses.replace(grammar, schemas=tuple(schemas))


def task(seed: int, study: int = 400, queries: int = 200) -> modifier_languages.Episode:
    """A `pattern_languages.random_grammar`, with pairs to study and longer, unseen ones to answer.

    By chance, a task copies names, has marks that cling to their neighbours, starts commands with
    a capital, or shows no primitive alone.
    """
    rng = random.Random(seed)
    has = {feature: rng.random() < share for feature, share in _SHARES.items()}
    grammar = pattern_languages.random_grammar(rng, rng.randint(*_KEYWORDS), has["wide"])
    if has["punctuation"]:
        grammar = _with_marks(grammar, rng)
    settings = Settings(
        "punctuation" if has["punctuation"] else "spaces",
        "ignore" if has["case"] else "keep",
        "copy" if has["copy"] else "refuse",
    )
    names = {f"N{i}": (f"N{i}",) for i in range(_NAMES)}
    source = dataclasses.replace(grammar, primitives=names) if has["copy"] else grammar
    primitives = {} if has["copy"] else grammar.primitives
    grammar = Grammar(primitives, grammar.schemas, settings)

    def draw(most: int) -> Words:
        command = command_of_length(rng, source, rng.randint(1, most))
        if has["nothing alone"] and " ".join(command) in source.primitives:
            return draw(most)
        text = re.sub(rf" ([{re.escape(_MARKS)}])", r"\1", " ".join(command))
        return split_words(text[0].upper() + text[1:] if has["case"] else text)

    seen = modifier_languages.labelled(grammar, lambda: draw(_STUDY_TOKENS), study, _MOST_ACTIONS)
    drawn = modifier_languages.labelled(
        grammar, lambda: draw(_QUERY_TOKENS), 4 * queries, _MOST_ACTIONS
    )
    seen, studied = [pair for pair in seen if pair.actions], {pair.command for pair in seen}
    unseen = [pair for pair in drawn if pair.actions and pair.command not in studied]
    return modifier_languages.Episode(grammar, seen, unseen[:queries])
