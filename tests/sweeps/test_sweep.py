import functools
import subprocess
import sys
import threading

import pytest

import mirage_jax as mirage
from mirage_jax.sweeps import searches
from mirage_jax.sweeps.fingerprints import fingerprint


def right(train, commands):
    return [f"{x[0]} {x[0]}".upper() for x in commands]


def column(found, key="accuracy"):
    return [cell[key] for cell in found.cells]


def test_a_smaller_set_is_part_of_the_larger_one_of_its_seed(sweep, train):
    sets = {}

    def spy(pairs, commands, seed):
        sets[len(pairs), seed] = pairs
        return [None] * len(commands)

    found = sweep(systems=[spy], sizes=[20, 5, 10], seeds=[3, 4])
    assert [*zip(column(found, "size"), column(found, "seed"), strict=True)] == sorted(sets)
    assert sets[5, 3] == sets[10, 3][:5] == sets[20, 3][:5] != sets[5, 4]
    assert set(sets[20, 3]) == set(train) and column(found) == [0] * 6


def test_a_refusal_and_a_failure_are_shown_and_the_others_go_on(sweep, caplog):
    def broken(train, commands):
        raise ZeroDivisionError("no luck")

    def empty(pairs):
        return mirage.parse_grammar("dax -> DAX")

    found = sweep(systems=[broken, empty, "miner", "mine=miner", lambda train, commands: []])
    assert column(found, "system") == ["broken", "empty", "miner", "mine", "<lambda>"]
    assert column(found, "status") == ["failed", "refused", "ok", "ok", "failed"]
    assert column(found) == [None, 0, 1, 1, None]
    assert "ZeroDivisionError: no luck" in caplog.text and "0 outputs for 4" in caplog.text
    assert "1 failed" in str(found) and "1 refused" in str(found)
    assert "$1 kiki $2 -> $2 $1" in found.cells[2]["grammar"]


def test_an_interrupted_sweep_goes_on_where_it_was_and_retries_a_failure(sweep):
    calls = []

    def unsteady(train, commands, seed):
        calls.append(seed)
        if len(calls) in (2, 3):
            raise KeyboardInterrupt if seed == 2 else OSError
        return right(train, commands)

    with pytest.raises(KeyboardInterrupt):
        sweep(systems=[unsteady], seeds=4)
    assert column(sweep(systems=[unsteady], seeds=4)) == [1] * 4
    assert calls == [0, 1, 2, 1, 2, 3]


def test_the_claim_of_a_killed_process_lapses(sweep, tmp_path, root):
    script = (
        "import os, mirage_jax\n"
        "def mine(train, commands):\n"
        "    return os._exit(9) if os.environ['KILL'] else ['A']\n"
        "print(mirage_jax.sweep([('a', 'A')], [('b', 'A')], 'work', seeds=1, systems=[mine]).cells)"
    )
    start = functools.partial(subprocess.run, [sys.executable, "-c", script], cwd=tmp_path)
    assert start(env={"KILL": "1", "PYTHONPATH": str(root)}).returncode == 9
    resumed = start(env={"KILL": "", "PYTHONPATH": str(root)}, capture_output=True, text=True)
    assert "'accuracy': 1.0" in resumed.stdout


def test_two_sweeps_share_a_folder_and_run_each_cell_once(sweep, monkeypatch):
    monkeypatch.setattr("mirage_jax.sweeps.running._WAIT_SECONDS", 0.01)
    both, calls, found = threading.Barrier(2, timeout=60), [], []

    def slow(train, commands, seed):
        calls.append(seed)
        both.wait()  # It passes only if the other sweep is in a cell too.
        return right(train, commands)

    other = threading.Thread(target=lambda: found.append(sweep(systems=[slow], seeds=4)))
    other.start()
    found.append(sweep(systems=[slow], seeds=4))
    other.join()
    assert sorted(calls) == [0, 1, 2, 3] and list(map(column, found)) == [[1] * 4] * 2


def test_a_changed_input_is_noticed(sweep, train, test, caplog):
    calls = []

    def counted(train, commands):
        calls.append(1)
        return right(train, commands)

    assert column(sweep(systems=[counted])) == column(sweep(systems=[counted])) == [1]
    assert len(calls) == 1 and "changed" not in caplog.text
    assert column(sweep(systems=[counted], test=[*test[1:], ("dax kiki dax", "X")])) == [0.75]
    assert "changed since 1 of the cells" in caplog.text
    sweep(systems=[counted], train=[*train[1:], ("dax", "X")])
    sweep(systems=[counted], unordered=";")
    assert len(calls) == 4
    assert column(sweep(systems={"counted": lambda train, commands: commands})) == [0]


def test_a_changed_setting_of_an_extractor_is_noticed(sweep, train):
    noisy = functools.partial(sweep, train=[*train, ("dax", "X")])
    assert column(noisy(), "status") == ["ok"]
    assert column(noisy(min_fit=1), "status") == ["refused"]


PROGRAM = """
import functools
RATE, calls = 1, 0
def helper(x): return x + 2
def plain(train, commands, depth=3):
    global calls
    calls += 1
    return [helper(RATE) for _ in commands]
def make(width):
    return lambda train, commands: width
class Own:
    def __init__(self, size): self.size, self.calls = size, 0
    def __call__(self, train, commands):
        self.calls += 1
        return 7
closure, own, bound = make(4), Own(5), functools.partial(plain, depth=6)
method = own.__call__
"""


@pytest.mark.parametrize(
    ("name", "digits"),
    [("plain", "123"), ("closure", "4"), ("own", "57"), ("method", "57"), ("bound", "1236")],
)
def test_a_fingerprint_has_a_functions_settings_and_not_its_state(name, digits):
    def built(program):
        exec(program, names := {"__name__": "notebook"})
        return names[name]

    before = fingerprint(function := built(PROGRAM))
    function([], [])
    assert fingerprint(function) == fingerprint(built("\n\n" + PROGRAM)) == before
    noticed = (x for x in "234567" if fingerprint(built(PROGRAM.replace(x, "9"))) != before)
    assert set(noticed) == set(digits) - {"1"}
    assert (fingerprint(built(PROGRAM.replace("= 1,", "= 9,"))) != before) == ("1" in digits)


def test_searches_side_by_side_give_what_they_give_in_turn(sweep, tmp_path, monkeypatch):
    def grammars(**settings):
        return column(sweep(sizes=[12], seeds=2, min_fit=0, **settings), "grammar")

    in_turn = grammars()
    monkeypatch.delattr(searches, "here")
    assert grammars(workdir=tmp_path / "other", jobs=2) == in_turn


def test_a_damaged_record_is_named(sweep, tmp_path):
    sweep(systems=[right])
    [record] = tmp_path.glob("work/cells/*/record.json")
    record.write_text("[")
    with pytest.raises(mirage.InputError, match=r"record\.json: .* delete it"):
        sweep(systems=[right])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sizes": [21]}, "there are 20 training pairs"),
        ({"sizes": [0]}, "none under 1"),
        ({"sizes": [0.5]}, "sizes"),
        ({"seeds": 0}, "at least one"),
        ({"seeds": 10**12}, "at most 1,000 seeds"),
        ({"systems": ["minor"]}, "unknown system 'minor'"),
        ({"systems": []}, "empty"),
        ({"systems": [right, right]}, "two systems are called 'right'"),
        ({"table": "table.docx"}, "csv"),
        ({"plot": "plot.csv"}, "png"),
        ({"split": "length"}, "or else the name of a split"),
        ({"test": []}, "`test` has no pairs"),
        ({"workdir": None}, "give `workdir`"),
        ({"unordered": " "}, "`unordered` is empty"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_work(sweep, tmp_path, settings, cause):
    with pytest.raises(mirage.InputError, match=cause):
        sweep(**settings)
    assert not (tmp_path / "work").exists()


def test_the_command_reads_files_as_evaluate_does(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text("id;said;done\n1;a;A\n")
    (tmp_path / "test.csv").write_text("id;said;done;kind\n1;a b;A & B;two\n2;b;B;one\n")
    (tmp_path / "mine.txt").write_text("B & A\nA\n")
    flags = ["--train=train.csv", "--test=test.csv", "--workdir=work", "--unordered=&"]
    flags += ["--input_column=said", "--output_column=done", "--group_column=kind"]
    run("sweep", *flags, "--systems=mine.txt", "--table=table.csv")
    assert (tmp_path / "table.csv").read_text().splitlines() == [
        "system,size,seed,accuracy,status,mean,low,high,accuracy: one,accuracy: two,cause",
        "mine.txt,1,0,0.5,ok,0.5,,,0.0,1.0,",
    ]
    assert "missing_0" in run("sweep", *flags, "--systems=missing_{seed}", status=1)[1]
    assert "over 1,000 seeds" in run("sweep", *flags, "--seeds=1234", status=1)[1]
    run("sweep", *flags, "--systems=mine.txt", "--table=test.csv", status=1)
    assert (tmp_path / "test.csv").read_text().startswith("id;")


def test_a_table_never_replaces_an_input_in_python(sweep, tmp_path):
    (path := tmp_path / "mine.csv").write_text(text := "input,output\ndax,DAX\n")
    for settings in ({"test": path, "systems": [right]}, {"systems": [path]}):
        with pytest.raises(mirage.InputError, match=r"mine\.csv"):
            sweep(table=path, **settings)
        assert path.read_text() == text


def test_a_named_split_is_a_task(tmp_path):
    found = mirage.sweep(split="length", workdir=tmp_path, sizes=[3], seeds=1, systems=right)
    assert column(found, "total") == [3920]
