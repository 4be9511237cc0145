import json

import pytest

import mirage_jax as mirage

# The first three are right. The last has no answer.
ROWS = [(f"{x} kiki {x}", f"{x} {x}".upper()) for x in ("dax", "lug", "wif")]
ROWS += [("zup kiki zup", "")]


def as_json(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


FILES = {
    "lines.txt": "".join(f"{y}\n" for _, y in ROWS),
    "windows.txt": "\ufeff" + "".join(f" {y}\t\r\n" for _, y in ROWS) + "\r\n\r\n",
    "tabs.txt": "".join(f"{x}\t{y}\n" for x, y in ROWS[::-1]),
    "scan.txt": "".join(f"IN: {x} OUT: {y}\n" for x, y in ROWS),
    "shuffled.csv": "input,output\n" + "".join(f"{x},{y}\n" for x, y in ROWS[::-1]),
    "with_gold.csv": "input,output,Prediction\n" + "".join(f"{x},ZUP ZUP,{y}\n" for x, y in ROWS),
    "solved.jsonl": as_json({"command": x, "output": y.split() or None} for x, y in ROWS[::-1]),
    "with_gold.jsonl": as_json({"input": x, "output": "ZUP ZUP", "pred": y} for x, y in ROWS),
}


@pytest.mark.parametrize("name", FILES)
def test_predictions_are_read_as_people_save_them(sweep, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    [cell] = sweep(systems={"mine": tmp_path / name}, sizes=[5, 10], seeds=3).cells
    assert (cell["size"], cell["seed"], cell["accuracy"]) == (10, 0, 0.75)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("short.txt", "A\nB\n", "it has 2 lines for 4 test pairs"),
        ("other.csv", "input,output\ndax,DAX\n", "no output for 'dax kiki dax'"),
        ("two.csv", "input,output,pred_a,pred_b\ndax,A,A,A\n", "both 'pred_a' and 'pred_b'"),
        ("cut.jsonl", '{"input": "a", "output": "A"}\n{"input', "cut.jsonl:2"),
    ],
)
def test_a_file_that_does_not_fit_fails_its_cell(sweep, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    [cell] = sweep(systems=[tmp_path / name]).cells
    assert cell["status"] == "failed" and cause in cell["cause"]


def test_a_model_outside_gets_its_training_sets_and_brings_a_file_for_each(sweep, tmp_path):
    def accuracies():
        found = sweep(systems=[f"mine={tmp_path}/{{size}}_{{seed}}.txt"], sizes=[5, 10])
        return [cell["accuracy"] for cell in found.cells]

    assert accuracies() == [None, None]
    small, large = (mirage.read_pairs(tmp_path / f"work/train/{n}_0.jsonl") for n in (5, 10))
    assert small == large[:5] and len(large) == 10
    (tmp_path / "5_0.txt").write_text("A\n" * 4)
    (tmp_path / "10_0.txt").write_text(FILES["lines.txt"])
    assert accuracies() == [0, 0.75]
    (tmp_path / "5_0.txt").write_text("DAX DAX\n" * 4)
    assert accuracies() == [0.25, 0.75]
