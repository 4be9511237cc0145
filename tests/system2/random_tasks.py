"""Small seeded tasks, sensible and senseless, and grammars whose patterns continue one another."""

import contextlib
import dataclasses
import itertools

import mirage_jax as mirage
from mirage_jax.grammar.rules import Condition, Rule
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Template
from mirage_jax.languages import class_languages, modifier_languages, pattern_tasks, value_languages
from mirage_jax.system2.outputs import pieces
from mirage_jax.system2.weights.survey import with_evidence

WORDS = [*"abcxy()[],.", "A", "to", "To", "0", "1", "2", "07", "-3", "²", "$1", "@x", "->", "x!"]
ACTIONS = [*"ABCab()0123", "10", "07", "-3", "²", "٣", "$1", "@x", "#", "9" * 30]
ODD_WORDS = ["$", "$1", "#", "#:", "\\", "\\$1", '"', "'", "@x", "->", "f($1)", "é", "{0}"]


def answer(grammar, command):
    with contextlib.suppress(mirage.InputError):
        return mirage.interpret(grammar, command)


def grammar_with_optional_parts(rng):
    """A few patterns share a few keywords. Each template shows its own name and its arguments."""
    while True:
        rules, groups_right = [Rule(("a",), Template(["A"]))], rng.choices([False, True], k=2)
        for number in range(rng.randint(2, 5)):
            keywords = rng.sample("pqr", rng.choice([1, 1, 2, 2, 3]))
            inside = [item for keyword in keywords for item in (None, keyword)][1:]
            before, after = ([None] * (rng.random() < 0.75) for _ in "ab")
            pattern, level = (*before, *inside, *after), rng.choice([0, 0, 1])
            template = Template([f"[{number}", *range(pattern.count(None)), "]"])
            rules.append(Rule(pattern, template, level, groups_right[level]))
        with contextlib.suppress(mirage.InputError):  # Not all patterns can be in one grammar.
            if (grammar := mirage.Grammar.of(rules)).syntax.neighbours:
                return grammar


def with_glue_and_a_whole_rule(grammar, rng):
    """Glues some parts of each template together, and may add cases for the whole command."""

    def glue(template):
        return pieces.glued(x for part in template for x in [" "] * rng.randint(0, 1) + [part])

    tests = [Condition(0, x) for x in grammar.classes if x not in grammar.settings.keywords]
    tests.append(
        Condition(0, value=rng.choice([*itertools.chain(*grammar.primitives.values()), "1"]))
    )
    parts = [0, 0, "<", Slice(0, step=-1), Slice(0, 1)]
    whole = [
        mirage.Schema("", 1, 0, rng.choices(parts, k=3), conditions=conditions)
        for conditions in ([], [rng.choice(tests)])
        if rng.random() < 0.7
    ]
    schemas = [x._replace(template=glue(x.template)) for x in (*grammar.schemas, *whole)]
    return dataclasses.replace(grammar, schemas=schemas)


def _sensible(rng):
    """Some pairs of a made-up language, and its grammar."""
    seed, count = rng.randrange(10**6), rng.choice([3, 10, 30, 70])
    if rng.random() < 0.4:
        episode = pattern_tasks.task(seed, count, queries=0)
        return episode.study, episode.grammar
    task = rng.choice([class_languages, value_languages]).task(seed, count, queries=0)
    return task.study, mirage.parse_grammar(task.text)


def _senseless(rng):
    """Random commands, whose outputs are random too, or else translate them word by word."""
    words, actions = (rng.sample(x, rng.randint(1, 8)) for x in (WORDS, ACTIONS))
    meanings = {word: rng.choices(actions, k=rng.randint(0, 2)) for word in words}
    longest, translated, pairs = rng.choice([1, 3, 6]), rng.choice([0, 0.9]), []
    for _ in range(rng.choice([1, 4, 15, 60])):
        command = rng.choices(words, k=rng.randint(1, longest))
        output = rng.choices(actions, k=rng.randint(0, longest))
        if rng.random() < translated:
            output = [action for word in command for action in meanings[word]]
        pairs.append((command, output))
    return mirage.as_pairs(pairs)


def _some_rules(grammar, rng):
    schemas = [schema for schema in grammar.schemas if rng.random() < 0.6]
    with contextlib.suppress(mirage.InputError):
        return dataclasses.replace(grammar, schemas=schemas)


def task(rng):
    """Pairs, and perhaps a grammar to start from, which may or may not be of their language."""
    pairs, truth = _sensible(rng)
    if rng.random() < 0.4 or not pairs:
        pairs = _senseless(rng)
    elif rng.random() < 0.3:
        pairs = modifier_languages.with_wrong_outputs(pairs, 0.2, seed=0)
    elif rng.random() < 0.3:
        truth = with_glue_and_a_whole_rule(truth, rng)
        answers = ((pair.command, answer(truth, pair.command)) for pair in pairs)
        pairs = mirage.as_pairs([x for x in answers if x[1] is not None]) or pairs
    start = rng.choice([None, None, truth, _some_rules(truth, rng), _sensible(rng)[1]])
    return [*pairs, *rng.choices(pairs, k=rng.choice([0, 0, 5]))], start


def revision(rng):
    """A grammar, learned or written, and a few pairs: of its language, changed, or senseless."""
    pairs, old = _sensible(rng)
    if rng.random() < 0.3:
        old = with_glue_and_a_whole_rule(old, rng)
    lesson = rng.choice([pairs[-4:], pairs[-4:], None]) or _senseless(rng)[:4]
    words = {rng.choice(lesson[0].command): rng.choice([*WORDS, *ODD_WORDS])}
    actions = {x: rng.choice([*ACTIONS, *ODD_WORDS]) for x in lesson[0].actions[:1]}
    lesson = [([*map(words.get, x, x)], [*map(actions.get, y, y)]) for x, y in lesson]
    return with_evidence(old, pairs) if rng.random() < 0.7 else old, mirage.as_pairs(lesson)
