import collections
import itertools
import random

import pytest

import mirage_jax as mirage
from mirage_jax.data.commands import random_command
from mirage_jax.grammar.rules import ClassWord, Condition, Rule, variables
from mirage_jax.languages import class_languages
from tests.grammar.chart import Chart, bracketed

GENDERS = {"red": ["a", "b"], "round": ["b", "c"]}


def random_family(rng, keyword, adjacent):
    """A pattern, and by chance others that continue it or that lack its last argument."""
    inside = [x for _ in range(rng.choice((1, 1, 2))) for x in (None, *keyword())][1:]
    before, after = rng.choice([(1, 0), (0, 1), (1, 1), (1, 1), (0, None in inside)])
    family = [(*[None] * before, *inside, *[None] * (after or not (before or None in inside)))]
    for _ in range(rng.choice((0, 1, 1, 2))):
        old, more = rng.choice(family), [None] * (rng.random() < 0.8)
        options = []
        if old[-1] is None:
            options += [(*old, *keyword(), *more), (*old, None) if adjacent else old]
        if old[0] is None:
            options += [(*more, *keyword(), *old), (None, *old) if adjacent else old]
        if old[-1] is not None and not adjacent:
            options.append((*old, None))
        family.append(rng.choice(options or [old]))
    return list(dict.fromkeys(family))


def random_grammar(rng):
    """Each template writes its own name and brackets, so equal outputs mean equal trees."""
    names, classes = map("k{}".format, itertools.count()), dict(GENDERS)

    def keyword():
        name = next(names)
        if rng.random() < 0.5:
            return [name]
        classes[name] = [f"{name}x", f"{name}y"]
        return [next(names)] * (rng.random() < 0.3) + [ClassWord(name)]

    adjacent, groups_right = rng.random() < 0.25, [rng.random() < 0.5 for _ in range(4)]
    rules = [Rule(("(", None, ")"), (0,))]
    for _ in range(rng.randint(2, 4)):
        level = rng.randrange(4)
        for pattern in random_family(rng, keyword, adjacent):
            own = variables(pattern)
            tested = rng.choice([i for i, item in enumerate(own) if item is None])
            for case in [(), *rng.sample([["red"], ["round"], GENDERS], rng.randint(0, 3))]:
                template = (f"R{len(rules)}[", *rng.sample(range(len(own)), len(own)), "]")
                conditions = tuple(Condition(tested, name) for name in case)
                head = rng.choice([None, rng.randrange(len(own))])
                rules.append(Rule(pattern, template, level, groups_right[level], conditions, head))
    words = {word: [word.upper()] for word in ["d", *itertools.chain(*classes.values())]}
    settings = mirage.Settings(keywords=tuple(classes.keys() - GENDERS.keys()))
    return mirage.Grammar(words, map(mirage.Schema.of, rules), settings, classes)


def random_grammars(seed, count):
    rng = random.Random(seed)
    while count:
        try:
            grammar = random_grammar(rng)
        except mirage.InputError:  # Too many keywords, or two that would compete.
            continue
        count -= 1
        yield grammar, [random_command(rng, grammar, rng.randint(1, 3)) for _ in range(12)]


def answer(grammar, command):
    try:
        return mirage.interpret(grammar, command)
    except mirage.InputError:
        return None


def test_the_stepper_finds_a_tree_of_the_chart_unless_an_optional_part_is_taken_too_soon():
    seen = collections.Counter()
    for grammar, commands in random_grammars(seed=0, count=150):
        assert mirage.parse_grammar(str(grammar)) == grammar
        chart = Chart(grammar)
        for command in (x for x in commands if len(x) <= 16):
            outputs = {chart.value(tree)[0]: tree for tree in chart.trees(command)}
            if output := answer(grammar, command):
                assert output in outputs
                seen["one tree" if len(outputs) == 1 else "several trees"] += 1
            elif outputs:  # The nearest keyword took an optional part, and never gives it back.
                assert grammar.syntax.neighbours
                seen["needs brackets"] += 1
            for output, tree in outputs.items():
                assert answer(grammar, bracketed(tree)) == output
    assert seen["one tree"] > 1000 and seen["several trees"] > 20
    assert seen["needs brackets"] < seen["one tree"] / 100


@pytest.mark.parametrize("seed", range(20))
def test_a_made_up_language_has_one_tree_for_each_sentence_and_the_stepper_finds_it(seed):
    task = class_languages.task(seed, study=25, queries=0)
    grammar = mirage.parse_grammar(task.text)
    chart = Chart(grammar)
    for pair in task.study:
        [tree] = chart.trees(pair.command)
        assert mirage.interpret(grammar, pair.command) == chart.value(tree)[0] == pair.actions


def test_the_network_takes_the_steps_of_the_stepper(model):
    for grammar, commands in random_grammars(seed=1, count=12):
        outputs = [solution.output for solution in model.solve(grammar, commands, check=False)]
        assert outputs == [answer(grammar, command) for command in commands]
