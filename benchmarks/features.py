"""Times every feature at its usual size and at ten times that, and checks its result.

    python -m benchmarks.features [--cases=read,doubts] [--through=python] [--python=PATH]

Each run has a process of its own. A command is timed from its start to its end, with an empty
compilation cache. In Python only the call is timed. The peak memory is always the whole process's.
The last line is a JSON record, and the status is 1 if any result is wrong.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags
from tabulate import tabulate

import mirage_jax as mirage
from benchmarks.feature_cases import CASES, Check, Trial

HERE = Path(__file__).parent
GROWTH = 10
WAYS = ("python", "command")

Record = dict[str, Any]


def judged(check: Check, out: str, err: str) -> Record:
    """The share of a result that is right. One that is missing or malformed has none right."""
    try:
        return {"right": float(check(out, err))}
    except (ValueError, LookupError, OSError, mirage.MirageError) as error:
        return {"right": 0.0, "unreadable": repr(error)}


def _run(argv: Sequence[str], folder: Path, check: Check) -> Record:
    """Runs a process in a folder that holds its inputs."""
    environment = {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache"), **os.environ}
    done = subprocess.run(
        [sys.executable, "-I", "-S", HERE / "measure.py", *argv],
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )
    record = json.loads((folder / "usage.json").read_text())
    if (folder / "timed.json").exists():
        record |= json.loads((folder / "timed.json").read_text())
    record = {name: round(value, 3) for name, value in record.items()}
    if done.returncode:
        record["error"] = done.stderr.strip().rpartition("\n")[2]
    return record | judged(check, done.stdout, done.stderr)


def measure(name: str, size: int, seed: int, ways: Iterable[str], python: str) -> Iterator[Record]:
    """Runs one size of a case through Python, through the command line, or through both."""
    case = CASES[name]
    programs = {
        "python": ([python, "-P", str(HERE / "feature_calls.py")], case.call),
        "command": ([str(Path(python).with_name("mirage"))], case.command),
    }
    for way in ways:
        program, arguments = programs[way]
        if arguments:
            with tempfile.TemporaryDirectory(prefix="mirage_features_") as folder:
                check = case.prepare(Trial(Path(folder), size, seed))
                found = _run([*program, *arguments.format(size=size).split()], Path(folder), check)
            passed = found["right"] >= case.least
            yield {"case": name, "through": way, "size": size, **found, "passed": passed}


def table(records: Sequence[Record]) -> str:
    """A row for each case and way, with its figures at both sizes, as in `0.5 > 4.9`."""
    rows = []
    for name, way in dict.fromkeys((x["case"], x["through"]) for x in records):
        usual, large = (x for x in records if (x["case"], x["through"]) == (name, way))
        rows.append(
            {
                "case": name,
                "through": way,
                "usual size": f"{usual['size']:,} {CASES[name].unit}",
                "seconds": f"{usual['seconds']:.2f} > {large['seconds']:.2f}",
                "CPU seconds": f"{usual['cpu_seconds']:.2f} > {large['cpu_seconds']:.2f}",
                "growth": f"{large['cpu_seconds'] / usual['cpu_seconds']:.1f}",
                "peak MB": f"{usual['peak_mb']:.0f} > {large['peak_mb']:.0f}",
                "right, %": f"{100 * usual['right']:.4g} > {100 * large['right']:.4g}",
                "check": "passed" if usual["passed"] and large["passed"] else "FAILED",
            }
        )
    return tabulate(rows, headers="keys", disable_numparse=True)


def main(_: list[str]) -> int:
    options = flags.FLAGS
    names = [name for name in CASES if name.startswith(tuple(options.cases or [""]))]
    if not names:
        raise app.UsageError(f"no such case; choose from {', '.join(CASES)}")
    records = []
    for name in names:
        for size in (CASES[name].size, GROWTH * CASES[name].size):
            for record in measure(name, size, options.seed, options.through, options.python):
                print(json.dumps(record), file=sys.stderr)
                records.append(record)
    print(table(records))
    print(json.dumps({"seed": options.seed, "runs": records}))
    return int(not all(record["passed"] for record in records))


if __name__ == "__main__":
    flags.DEFINE_list("cases", None, "Run only the cases whose names start with one of these.")
    flags.DEFINE_multi_enum("through", WAYS, WAYS, "Run through Python, the command line, or both.")
    flags.DEFINE_string("python", sys.executable, "The Python whose mirage_jax is measured.")
    flags.DEFINE_integer("seed", 5200, "Draws the languages and their pairs.")
    app.run(main)
