import pytest

import mirage_jax as mirage
from mirage_jax.experiments import ablations, seq2seq
from mirage_jax.system1.data import vocab


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("none", "W R R"),
        ("no_priorities", "W R W R"),
        ("corrupt_schemas", "R R R W"),
        ("one_step", ""),
    ],
)
def test_ablations_change_the_answer_as_described(model, name, output):
    grammar = mirage.parse_grammar("w -> W\nr -> R\n@2 $1 x -> $1 $1\n@1 $1 and $2 -> $1 $2")
    grammar, max_steps = ablations.ablate(name, grammar)
    [solution] = model.solve(grammar, ["w and r x"], max_steps=max_steps)
    assert " ".join(solution.output or ()) == output


def test_baseline_rows_hold_every_test_pair_once(scan_grammar):
    split = mirage.load_split("length")
    _, rows = seq2seq.baseline_rows(split.train[:9], split.test, scan_grammar)
    assert (rows.targets.tokens == vocab.EOS).sum() == len(split.test)
    assert (rows.targets.tokens >= vocab.CORE_SIZE).sum() == sum(len(p.actions) for p in split.test)
