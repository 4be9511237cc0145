"""The report's tables, from records."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mirage_jax.experiments import published
from mirage_jax.experiments.published import TABLE_SPLITS
from mirage_jax.experiments.records import Record
from mirage_jax.views.tables import Table
from mirage_jax.views.text import percent

Records = Mapping[str, Record]
Trials = Sequence[Sequence[float]]
"""One [correct, total] per run."""

NETWORKS = {"paper": "paper", "mirage": "base"}
"""The preset that each group of records trains."""

_SPLIT_TITLES = ("Full", "Simple", "Length", "Add jump", "Around right", "Jump around right")


class _Pairing(NamedTuple):
    """A network with an extractor, and the group of records that scores them."""

    title: str
    group: str
    preset: str
    extractor: str


_PAIRINGS = (
    _Pairing("as the paper describes it", "greedy", "paper", "greedy"),
    _Pairing("the paper's network, our miner", "paper", "paper", "miner"),
    _Pairing("our variant", "mirage", "base", "miner"),
    _Pairing("our variant, CSCG extractor", "mirage", "base", "cscg"),
)


def mean(trials: Trials) -> float:
    return statistics.mean(100 * trial[0] / trial[1] for trial in trials)


def cell(trials: Trials) -> str:
    """Mean ± SEM in percent, with n."""
    if not trials:
        return "n/a"
    shares = [100 * trial[0] / trial[1] for trial in trials]
    sem = f" ± {statistics.stdev(shares) / len(shares) ** 0.5:.2f}" if len(shares) > 1 else ""
    return f"{percent(mean(trials), 100)}{sem} (n={len(shares)})"


def how_many(runs: Sequence[bool]) -> str:
    return f"{sum(runs)} of {len(runs)}"


def _perfect(trials: Trials) -> str:
    return how_many([trial[0] == trial[1] for trial in trials])


def count(tally: Sequence[float]) -> str:
    return f"{percent(*tally)} ({tally[0]:,}/{tally[1]:,})" if tally[1] else "n/a"


def seeds_of(records: Records, group: str = "mirage") -> list[Record]:
    return sorted((r for r in records.values() if r["group"] == group), key=lambda r: r["seed"])


def every_keyword(records: Records) -> dict[str, Sequence[float]]:
    """For each test set, the tally of the stand-in that names every keyword."""
    found = (record["results"] for record in seeds_of(records, "every_keyword"))
    return {split: x["every_keyword"] for results in found for split, x in results.items()}


def _scan_cells(tallies: Mapping[str, Sequence[float]]) -> list[str]:
    return [percent(*tallies[s]) if s in tallies else "n/a" for s in TABLE_SPLITS]


def table_1(records: Records) -> Table:
    rows: list[tuple[str, ...]] = [("Model", *_SPLIT_TITLES)]

    def add(title: str, runs: Sequence[Mapping[str, Sequence[float]]]) -> None:
        if any(runs):
            rows.append((title, *(cell([r[s] for r in runs if s in r]) for s in TABLE_SPLITS)))

    def add_published(title: str, model: str) -> None:
        figures = (published.figure(model, split) for split in TABLE_SPLITS)
        rows.append((f"Published: {title}", *(x if x == "n/a" else f"{x} (n=4)" for x in figures)))

    def results(name: str) -> Record:
        return records[name]["results"] if name in records else {}

    for title, group, _, extractor in _PAIRINGS:
        add(f"Mirage, {title}", [r["results"].get(extractor, {}) for r in seeds_of(records, group)])
    add("Control: our miner, naming every keyword", [every_keyword(records)])
    add_published("Mirage", "mirage")
    for kind, title in (("plain", "Transformer"), ("library", "Transformer + schema library")):
        runs = [r for name, r in records.items() if name.startswith(f"{kind}_")]
        add(
            title,
            [{r["name"].split("_", 1)[1].rpartition("_")[0]: r["results"]["test"]} for r in runs],
        )
        add_published(title, kind)
    add("CSCG alone", [results("cscg_alone").get("one_clone", {})])
    add("CSCG alone, carrying all clones", [results("cscg_alone").get("all_clones", {})])
    return Table("table_1", rows)


def every_seed(records: Records) -> Table:
    rows: list[tuple[str, ...]] = [("Network, seed, extractor", *_SPLIT_TITLES, "Distinct inputs")]
    for _, group, preset, extractor in _PAIRINGS:
        for record in seeds_of(records, group):
            if tallies := record["results"].get(extractor):
                cells = _scan_cells(tallies)
                inputs = record["results"].get("inputs", "") if extractor == "miner" else ""
                rows.append((f"{preset}, {record['seed']}, {extractor}", *cells, str(inputs)))
    return Table("seeds", rows)


def paper_steps(records: Records) -> Table:
    runs = seeds_of(records, "paper")
    rows = [
        ("Test", *(f"Seed {record['seed']}" for record in runs)),
        ("steps, two-deep inputs", *(count(record["results"]["steps"]) for record in runs)),
    ]
    for depth in runs[0]["results"]["by_depth"]:
        cells = (count(record["results"]["by_depth"][depth]) for record in runs)
        rows.append((f"whole commands, {depth} deep", *cells))
    return Table("paper_steps", rows)


def _from_random_weights(records: Records) -> dict[str, Record]:
    """The results of each network that started from plain random weights, by its title."""
    inputs = {"paper_deep": "any depth (paper_deep)", "two_deep": "two deep"}
    return {
        f"{title}, seed {record['seed']}": record["results"]
        for group, title in inputs.items()
        for record in seeds_of(records, group)
    }


def random_start_scan(records: Records) -> Table:
    rows = [
        (title, extractor, *_scan_cells(results[extractor]))
        for title, results in _from_random_weights(records).items()
        for extractor in ("greedy", "miner")
    ]
    return Table("random_start_scan", [("Training inputs", "Grammar", *_SPLIT_TITLES), *rows])


def random_start_depths(records: Records) -> Table:
    found = _from_random_weights(records)
    depths = (f"{depth} deep" for depth in next(iter(found.values()))["by_depth"])
    rows = [("Training inputs", "Its own task", *depths, "Weights")]
    for title, x in found.items():
        rows.append((title, *map(count, (x["steps"], *x["by_depth"].values())), x["weights"]))
    return Table("random_start_depths", rows)


def ladder(records: Records) -> Table:
    rows: list[tuple[str, ...]] = [
        ("Rung", "Training steps", "CPU seconds to 99%", "CPU seconds in all", "Accuracy", "SCAN")
    ]
    rungs = (record for record in records.values() if record["group"] == "ladder")
    for record in sorted(rungs, key=lambda rung: int(rung["name"].split("_")[1])):
        results, length = record["results"], f"{record['config']['train']['steps']:,}"
        reached, seconds = (results["training"][key] for key in ("seconds_to_99", "seconds"))
        times = ("never" if reached is None else str(reached), str(seconds))
        scores = (percent(*results[key]) for key in ("steps", "scan"))
        rows.append((results["change"], length, *times, *scores))
    return Table("ladder", rows)


def steps(records: Records) -> Table:
    runs = seeds_of(records)
    rows = [("Inputs", *(f"Seed {record['seed']}" for record in runs))]
    for key, unit in (("by_length", "tokens"), ("by_schemas", "keywords")):
        for group in runs[0]["results"]["steps"][key]:
            rows.append(
                (f"{group} {unit}", *(count(r["results"]["steps"][key][group]) for r in runs))
            )
    tallies = (record["results"]["steps"]["by_length"].values() for record in runs)
    totals = ([sum(column) for column in zip(*tally, strict=True)] for tally in tallies)
    rows.append(("wrong steps", *(f"{total - right:,} of {total:,}" for right, total in totals)))
    return Table("steps", rows)


def ablations(records: Records) -> Table:
    def results(name: str) -> Record:
        return records[name]["results"] if name in records else {}

    def one(tally: Sequence[float] | None) -> str:
        return cell([tally] if tally else [])

    def both(key: str) -> list[str]:
        return [one(network.get(key)) for network in networks]

    networks = (results("paper_ablations"), results("ablations"))
    without, one_pass = (results(name).get("test") for name in ("without_priorities", "one_pass"))
    removed, fails, corrupt = published.ABLATIONS.values()
    rows = [
        ("Ablation", "paper", "base", "Published"),
        ("none", *both("none"), published.figure("mirage", "full")),
        ("a network trained without priorities", one(without), "n/a", removed),
        ("blank_priorities", *both("blank_priorities"), removed),
        ("no_priorities", *both("no_priorities"), ""),
        ("random priorities", *(cell(x.get("random_priorities", [])) for x in networks), ""),
        ("one_step", *both("one_step"), fails),
        ("a model meta-trained to answer in one pass", "n/a", one(one_pass), fails),
        ("corrupt_schemas", *both("corrupt_schemas"), corrupt),
    ]
    corrupted = [network.get("corrupt_one", {}) for network in networks]
    for word in corrupted[0] | corrupted[1]:
        cells = (one(tallies.get(word)) for tallies in corrupted)
        rows.append((f"corrupt only {word or 'the join'}", *cells, ""))
    return Table("ablations", rows)


def long_commands(records: Records) -> Table:
    results = records["long_commands"]["results"]
    rows = [(f"made-up, depth {n}", count(x)) for n, x in results["by_depth"].items()]
    rows += [(f"SCAN, up to {n} words", count(x)) for n, x in results["by_length"].items()]
    return Table("long_commands", [("Commands", "Accuracy"), *rows])


def suggestions(records: Records) -> Table:
    histories = records["suggestions"]["results"]["histories"]
    rows = [("Pairs added", "Accuracy", "Runs at 100%")]
    for i in range(max(map(len, histories))):
        now = [history[min(i, len(history) - 1)] for history in histories]
        rows.append((str(2 * i), cell(now), _perfect(now)))
    return Table("suggestions", rows)


def training(records: Records) -> Table:
    rows = [("Run", "Width x layers", "Training steps", "CPU minutes", "Last held-out accuracy")]
    for name, record in records.items():
        if (config := record["config"]["train"]) and record["group"] != "ladder":
            run = record["results"]["training"]
            shape, last = f"{config['width']} x {config['layers']}", percent(run["curve"][-1][2], 1)
            rows.append((name, shape, f"{config['steps']:,}", f"{run['seconds'] / 60:.1f}", last))
    return Table("training", rows)
