"""The report's tables on COGS, on languages with classes and values, and on doubts."""

import collections
from collections.abc import Iterator

from mirage_jax.experiments import published
from mirage_jax.experiments.report_tables import Records, cell, count, trial_cells, trials_table
from mirage_jax.views.tables import Table


def cogs(records: Records) -> Table:
    rows = [("Run", "Training pairs", "Test", "Generalization", "Slowest, s")]
    found = {name: x["results"] for name, x in records.items() if x["group"] == "cogs"}
    titles = {"cogs": "through the network", "cogs_renamed": "renamed, symbolic"}
    for name in sorted(found, key=lambda name: (-found[name]["pairs"], name)):
        gen, _, slowest = trial_cells((x := found[name])["gen"])
        rows.append(
            (titles.get(name, "symbolic"), f"{x['pairs']:,}", cell(x["test"]), gen, slowest)
        )
    controls = {"untrained": "untrained weights", "every_keyword": "naming every keyword"}
    for key, title in controls.items() if "cogs" in found else ():
        rows.append((title, f"{found['cogs']['pairs']:,}", "n/a", count(found["cogs"][key]), "n/a"))
    rows.append(("Published: T5 with CSL", "", "n/a", published.COGS, "n/a"))
    return Table("cogs", rows)


def cogs_categories(records: Records) -> Table:
    tallies = records["cogs"]["results"]["by_category"] if "cogs" in records else {}
    rows = [(category, count(tally)) for category, tally in tallies.items()]
    return Table("cogs_categories", [("Category", "Through the network"), *rows])


def generated(records: Records, group: str, title: str) -> Table:
    found = (x["results"]["symbolic"] for x in records.values() if x["group"] == group)
    return trials_table(group, title, dict(sorted(x for kinds in found for x in kinds.items())))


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
