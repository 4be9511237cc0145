import pytest

from mirage_jax import interpret, parse_grammar
from mirage_jax.errors import InputError
from mirage_jax.languages import class_languages, expression_languages, value_languages

GENERATORS = [class_languages.task, value_languages.task]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("generator", GENERATORS)
def test_queries_are_longer_than_the_study_pairs_and_use_their_words(generator, seed):
    task = generator(seed, study=150, queries=10)
    assert len({pair.command for pair in task.study}) == 150
    assert len({pair.command for pair in task.queries}) == 10
    assert max(len(p.command) for p in task.study) < min(len(p.command) for p in task.queries)
    shown = {word for pair in task.study for word in pair.command}
    assert all(word in shown or word.isdigit() for p in task.queries for word in p.command)
    assert {word for word in shown if not word.isdigit()} <= set(task.text.split())


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_seed_decides_the_task(generator):
    assert generator(3, 20, 2) == generator(3, 20, 2) != generator(9, 20, 2)


def test_every_word_order_feature_and_kind_occurs():
    tasks = [class_languages.task(seed, 0, 0) for seed in range(20)]
    assert {task.kind for task in tasks} == {"SVO", "VSO", "SOV"}
    for feature in class_languages.FEATURES:
        assert {feature in task.features for task in tasks} == {True, False}
    kinds = tuple(value_languages.task(seed, 0, 0).kind for seed in range(6))
    assert kinds == value_languages.KINDS
    with pytest.raises(InputError, match="no kind of task 'sums'"):
        value_languages.task(0, kind="sums")


def test_queries_have_counts_that_no_study_pair_has():
    task = value_languages.task(0, 100, 20, kind="counts")
    shown, asked = (
        {word for pair in pairs for word in pair.command if word.isdigit()}
        for pairs in (task.study, task.queries)
    )
    assert len(shown) == 5 and asked - shown


def test_a_numeral_names_one_number():
    task = value_languages.task(1, 200, 20, kind="numerals")
    numbers = [int(pair.actions[0]) for pair in task.study + task.queries]
    assert len(set(numbers)) == 220


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_tasks_grammar_gives_its_pairs_symbolically_and_through_the_network(generator, model):
    for seed in range(12):
        task = generator(seed, study=60, queries=5)
        grammar, pairs = parse_grammar(task.text), task.study + task.queries
        assert [interpret(grammar, pair.command) for pair in pairs] == [p.actions for p in pairs]
        solutions = model.solve(grammar, [pair.command for pair in pairs[-10:]], check=False)
        assert [solution.output for solution in solutions] == [p.actions for p in pairs[-10:]]


@pytest.mark.parametrize(
    "generator", [expression_languages.list_operations, expression_languages.boolean_expressions]
)
def test_the_answer_to_an_expression_is_that_of_its_grammar(generator):
    task = generator(0, study=200, queries=10)
    grammar, pairs = parse_grammar(task.text), task.study + task.queries
    assert len({pair.command for pair in pairs}) == 210
    assert [interpret(grammar, pair.command) for pair in pairs] == [p.actions for p in pairs]
