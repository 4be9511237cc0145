"""The report's tables on COGS, on languages with classes and values, on moves and on doubts."""

import collections
import statistics
from collections.abc import Iterator

from mirage_jax.experiments import published
from mirage_jax.experiments.report_tables import (
    Records,
    cell,
    count,
    every_keyword,
    trial_cells,
    trials_table,
)
from mirage_jax.experiments.tables import Table
from mirage_jax.views.text import percent


def cogs(records: Records) -> Table:
    found = {name: x["results"] for name, x in records.items() if x["group"] == "cogs"}
    controls, runs = found.pop("cogs_controls", None), collections.defaultdict(list)
    titles = {"seed": "through the network", "renamed": "renamed, symbolic", "pairs": "symbolic"}
    for name in sorted(found, key=lambda name: (found[name]["pairs"], name), reverse=True):
        runs[titles[name.split("_")[1]], found[name]["pairs"]].append(found[name])
    rows: list[tuple[str, ...]] = [
        (
            "Run", "Training pairs", "Test", "Generalization", "Worst seed", "Most schemas",
            "Slowest, s",
        )
    ]  # fmt: skip
    for (title, pairs), own in runs.items():
        test, gen, schemas = (
            [y for x in own for y in x[key]] for key in ("test", "gen", "schemas")
        )
        mean, _, slowest = trial_cells(gen)
        worst = percent(*min(gen)[:2])
        rows.append((title, f"{pairs:,}", cell(test), mean, worst, str(max(schemas)), slowest))
    others = {}
    if controls:
        others["Control: untrained weights"] = count(controls["untrained"])
    if tally := every_keyword(records).get("cogs"):
        others["Control: naming every keyword"] = count(tally)
    others["Published: T5 with CSL"] = published.COGS
    for system, figure in published.COGS_ORIGINAL_FORMS.items():
        others[f"Published on the original forms: {system}"] = figure
    rows += [(title, "", "", figure, "", "", "") for title, figure in others.items()]
    return Table("cogs", rows)


def cogs_categories(records: Records) -> Table:
    controls = records.get("cogs_controls")
    tallies = controls["results"]["by_category"] if controls else {}
    rows = [(category, count(tally)) for category, tally in tallies.items()]
    return Table("cogs_categories", [("Category", "Through the network"), *rows])


def generated(records: Records, group: str, title: str) -> Table:
    found = (x["results"]["symbolic"] for x in records.values() if x["group"] == group)
    return trials_table(group, title, dict(sorted(x for kinds in found for x in kinds.items())))


def moves(records: Records) -> Table:
    found = {
        x["results"]["without"]: x["results"] for x in records.values() if x["group"] == "moves"
    }
    uses = found.get("nothing", {}).get("uses", {})
    families = sorted({family for x in found.values() for family in x["symbolic"]})
    rows = [("Switched off", "Uses", *families, "Total, s")]
    for name in sorted(found, key=lambda name: (name in uses, -uses.get(name, 0))):
        own = [found[name]["symbolic"][family] for family in families]
        means = (f"{statistics.mean(100 * x[0] / x[1] for x in trials):.1f}" for trials in own)
        seconds = sum(x[2] for trials in own for x in trials)
        rows.append((name, str(uses.get(name, "")), *means, f"{seconds:.0f}"))
    return Table("moves", rows)


def _doubt_rows(records: Records) -> Iterator[tuple[str, collections.Counter[str]]]:
    total: collections.Counter[str] = collections.Counter()
    for record in (x for x in records.values() if x["group"] == "doubts"):
        for name, counts in record["results"].items():
            total.update(counts)
            yield f"{record['name'].removeprefix('doubts_')}: {name}", collections.Counter(counts)
    yield "all", total


def doubts(records: Records) -> Table:
    rows = [
        ("Test set", "Grammars", "No answer", "In doubt", "Wrong, in doubt", "Wrong, not in doubt")
    ]
    for name, x in _doubt_rows(records):
        doubted, others = x["right in doubt"] + x["wrong in doubt"], x["right"] + x["wrong"]
        tallies = (
            (doubted, doubted + others),
            (x["wrong in doubt"], doubted),
            (x["wrong"], others),
        )
        in_doubt, wrong, unwarned = map(count, tallies)
        rows.append((name, str(x["grammars"]), f"{x['no answer']:,}", in_doubt, wrong, unwarned))
    return Table("doubts", rows)
