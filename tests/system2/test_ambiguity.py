import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.experiments.further_runs import simple_start

PAIRS = [("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B"), ("a y b", "B A"), ("b y a", "A B")]


def test_an_undecided_priority_is_reported_until_a_pair_decides_it():
    [question] = mirage.open_priorities(mirage.induce(PAIRS), PAIRS)
    assert (question.left, question.right, question.command) == ("y", "x", "a y b x")
    more = [*PAIRS, ("a y b x", "B B A")]
    assert mirage.open_priorities(mirage.induce(more), more) == []
    assert mirage.suggest(more, 3, ["b y a x", "a x x"]) == []


def test_suggestions_are_unlabelled_commands_that_settle_something():
    assert mirage.suggest(PAIRS, 5, ["a x", "a x x", "b y a x", "a z"]) == ["a z", "b y a x"]
    [made_up] = mirage.suggest(PAIRS, 1)
    assert made_up.split()[1::2] == ["y", "x"]


def test_ten_answers_take_fourteen_simple_pairs_to_all_of_scan():
    answers = {" ".join(pair.command): pair for pair in scan.all_pairs()}
    pairs = simple_start(0)
    while mirage.check(grammar := mirage.induce(pairs), scan.all_pairs()).share < 1:
        asked = mirage.suggest(pairs, 2, answers, grammar=grammar)
        pairs += map(answers.get, asked)
        assert asked
        assert len(pairs) <= 24
    assert len(pairs) > 14
