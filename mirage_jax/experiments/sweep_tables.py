"""The report's tables and plots of the sweeps, from the cells in their records."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from mirage_jax.experiments import published
from mirage_jax.experiments.records import Record
from mirage_jax.experiments.report_tables import Records, cell, count, every_keyword, how_many, mean
from mirage_jax.sweeps.results import by
from mirage_jax.views import plots
from mirage_jax.views.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _cells(records: Records, name: str) -> list[Record]:
    return records[name]["results"]["cells"]


def _trials(cells: Iterable[Record]) -> list[tuple[int, int]]:
    return [(x["correct"], x["total"]) for x in cells]


def _slowest(cells: Sequence[Record]) -> str:
    seconds = [x["seconds"] for x in cells if "seconds" in x]
    return f"{max(seconds):.1f}" if seconds else "n/a"


def summary(
    records: Records, name: str, title: str = "Task", keys: Sequence[str] = ("task",)
) -> Table:
    """A row for the cells that agree on some keys. `title` heads the column of the first."""
    cells = _cells(records, name)
    flags = [flag for flag in ("refused", "warned") if any(x.get(flag) for x in cells)]
    header = [title, *map(str.title, keys[1:]), "Accuracy", "Runs at 99% or more", "Slowest, s"]
    rows = [[*header, *map(str.title, flags)]]
    for values, own in by(cells, *keys).items():
        good = how_many([correct >= 0.99 * total for correct, total in _trials(own)])
        rows.append([f"{x:,}" if isinstance(x, int) else x for x in values])
        rows[-1] += [cell(_trials(own)), good, _slowest(own)]
        rows[-1] += [how_many([x.get(flag, False) for x in own]) for flag in flags]
    return Table(name, rows)


def beside_published(records: Records, name: str) -> Table:
    """A benchmark by test set and training size, with the control and the published figure."""
    header, *rows = summary(records, name, "Test set", ("task", "size")).rows
    controls, seen, wider = every_keyword(records), set(), []
    for row in rows:  # The first row of a test set has all its training pairs.
        others = [count(controls.get(row[0], (0, 0))), published.for_split(row[0])]
        wider.append([*row, *(["", ""] if row[0] in seen else others)])
        seen.add(row[0])
    return Table(name, [[*header, "Naming every keyword", "Published"], *wider])


def categories(records: Records, name: str, task: str) -> Table:
    """The accuracy in each group of a test set, over the seeds that had all training pairs."""
    own = max(by([x for x in _cells(records, name) if x["task"] == task], "size").items())[1]
    rows = [(group, cell([x["groups"][group] for x in own])) for group in sorted(own[0]["groups"])]
    return Table(f"{name}_categories", [("Category", "Accuracy"), *rows])


def moves(records: Records) -> Table:
    found = by(_cells(records, "moves"), "system")
    usual = {x["task"]: mean(_trials([x])) for x in next(iter(found.values()))}
    rows = [("Switched off", "Mean accuracy", "Total, s", "Tasks that lose over a point")]
    for (switch,), own in found.items():
        scores = {x["task"]: mean(_trials([x])) for x in own}
        worse = ", ".join(f"{task} {x:.0f}" for task, x in scores.items() if x < usual[task] - 1)
        seconds = sum(x["seconds"] for x in own)
        rows.append((switch, f"{mean(_trials(own)):.1f}", f"{seconds:.0f}", worse))
    return Table("moves", rows)


def _weighed(records: Records) -> Iterator[tuple[str, Record]]:
    """Every cell whose answers were weighed, with its row in the table of doubts."""
    for name, record in records.items():
        for own in record["results"].get("cells", ()):
            is_alone = name in ("cut_short", "made_up") or own["task"] == "length"
            if "doubts" in own:
                yield f"{name}: {own['task']}" if is_alone else name, own


def doubts(records: Records) -> Table:
    totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for row, own in _weighed(records):
        totals[row].update(own["doubts"] | {"grammars": 1})
    rows = [
        ("Sweep", "Grammars", "No answer", "In doubt", "Wrong, in doubt", "Wrong, not in doubt")
    ]
    for name, x in {**totals, "all": sum(totals.values(), collections.Counter[str]())}.items():
        doubted, others = x["right in doubt"] + x["wrong in doubt"], x["right"] + x["wrong"]
        tallies = (doubted, doubted + others), (x["wrong in doubt"], doubted), (x["wrong"], others)
        rows.append((name, str(x["grammars"]), f"{x['no answer']:,}", *map(count, tallies)))  # type: ignore[arg-type]
    return Table("doubts", rows)


def calibration(records: Records) -> "Figure":
    """The accuracy of the answers in each tenth of probability, against their mean probability."""
    lines: dict[str, dict[float, float]] = {}
    for title, is_cut in (("whole training sets", False), ("cut short", True)):
        tenths = collections.defaultdict(list)
        for row, own in _weighed(records):
            if row.startswith(("cut_short", "training_pairs")) == is_cut:
                for tenth, tally in own["tenths"].items():
                    tenths[tenth].append(tally)
        sums = ([sum(column) for column in zip(*x, strict=True)] for x in tenths.values())
        lines[title] = {100 * probability / n: 100 * right / n for n, right, probability in sums}
    lines["equal"] = {0: 0, 100: 100}
    return plots.plot_lines([("probability of the answer, %", "accuracy, %", lines)])


def curve(records: Records, name: str, key: str, label: str) -> "Figure":
    found = by(_cells(records, name), key).items()
    line = {
        float(str(x).removesuffix("%")): [mean([y]) for y in _trials(own)] for (x,), own in found
    }
    return plots.plot_lines([(label, "exact match, %", {"": line})], log_x=[0] * (key == "size"))


def lessons(records: Records) -> Table:
    found = records["lessons"]["results"]
    columns = sorted(next(iter(found.values())), key=lambda x: (x.split()[0], x.endswith("new")))
    rows = [(words, *(cell(own[column]) for column in columns)) for words, own in found.items()]
    return Table("lessons", [("Lesson", *columns), *rows])
