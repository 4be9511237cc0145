"""Times all sides in turn, on the same cores. The last line of output is one JSON object."""

import concurrent.futures
import json
import statistics
import sys
import time
from typing import Any, NamedTuple

import jax

from benchmarks import workloads
from benchmarks.workers import Worker
from mirage_jax.experiments.reproduce import environment
from mirage_jax.views.text import table


class Entry(NamedTuple):
    """A line of the table: what to build, in which process, and how often to time it."""

    name: str
    process: str
    unit: str
    rounds: int
    builder: tuple[Any, ...]


_MODULES = {
    "peer": "peer_cases",
    "train": "our_cases",
    "other": "our_cases",
    "decode": "our_cases",
    "probe": "our_cases",
    "parser": "peer_parser",
}
_PCFG_SET = [Entry("loop, PCFG SET", "decode", "commands", 1, ("loop_pcfg_set",))]
ENTRIES = (
    Entry("train", "train", "examples", 4, ("train",)),
    Entry("train, peer", "peer", "examples", 4, ("train",)),
    Entry("matmuls", "other", "FLOP", 4, ("matmuls",)),
    Entry("sampling", "other", "examples", 2, ("sampling",)),
    Entry("flat", "other", "examples", 4, ("train_flat",)),
    Entry("flat, peer", "peer", "examples", 4, ("train_flat",)),
    Entry("decode", "decode", "states", 4, ("decode",)),
    Entry("decode, peer", "peer", "states", 4, ("decode",)),
    Entry("loop", "decode", "commands", 4, ("loop", True)),
    Entry("loop, Lark", "parser", "commands", 4, ("loop",)),
    Entry("loop, unmerged", "decode", "commands", 1, ("loop", False)),
    *(_PCFG_SET if workloads.PCFG_SET.is_dir() else ()),
    Entry("one command", "decode", "commands", 2, ("one_command",)),
    Entry("probe SCAN's states", "probe", "states", 2, ("probe", False)),
    Entry("probe distinct states", "probe", "states", 2, ("probe", True)),
    Entry("start mirage solve", "other", "processes", 4, ("start_solve",)),
    Entry("start JAX alone", "other", "processes", 4, ("start_jax",)),
    *(
        Entry(f"decode {n} x {length}", "decode", "tokens", 2, ("decode_chains", n, length))
        for n, length in ((1, 15), (2048, 15), (32, 999))
    ),
)

Facts = dict[str, Any]


def measure() -> dict[str, list[Facts]]:
    """Warms every case up, and then goes round them all, so that drift hits each alike."""
    workers = {process: Worker(module) for process, module in _MODULES.items()}

    def warm_up(process: str) -> None:
        for entry in (entry for entry in ENTRIES if entry.process == process):
            workers[process].build(entry.name, *entry.builder)
            print(f"warmed up: {entry.name}", file=sys.stderr)

    try:
        # Compiling takes half of the run, and one compiler leaves a core idle.
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            list(pool.map(warm_up, workers))
        for entry in ENTRIES:
            workers[entry.process].choose(entry.name)
        timed: dict[str, list[Facts]] = {entry.name: [] for entry in ENTRIES}
        for turn in range(max(entry.rounds for entry in ENTRIES)):
            print(f"round {turn + 1}", file=sys.stderr)
            for entry in (entry for entry in ENTRIES if turn < entry.rounds):
                timed[entry.name].append(workers[entry.process].time(entry.name))
        return timed
    finally:
        for worker in workers.values():
            worker.close()


def check_fairness(facts: dict[str, Facts]) -> None:
    if facts["decode"]["answers"] != facts["decode, peer"]["answers"]:
        sys.exit("the two decoders give different answers")
    for fact, tolerance in (("parameters", 0.01), ("tokens_per_input", 0.03)):
        ours, theirs = facts["train"][fact], facts["train, peer"][fact]
        if abs(ours / theirs - 1) > tolerance:
            sys.exit(f"the sides differ in {fact}: {ours} against {theirs}")


def _figure(rate: float) -> str:
    if rate > 1e9:
        return f"{rate / 1e9:.1f}G"
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:.2f}"


def main() -> None:
    started = time.monotonic()
    timed = measure()
    facts = {name: turns[-1] for name, turns in timed.items()}
    check_fairness(facts)
    rates = {name: [turn["rate"] for turn in turns] for name, turns in timed.items()}
    median = {name: statistics.median(values) for name, values in rates.items()}
    rows = [("case", "per second", "the peer's way", "median", "min", "max")]
    for name, _, unit, *_ in ENTRIES:
        middle, low, high = map(_figure, (median[name], min(rates[name]), max(rates[name])))
        rows.append((name, unit, facts[name].get("chosen", ""), middle, low, high))
    print(table(rows, text_columns=3))

    def ratio(first: str, second: str) -> float:
        """The median over the rounds. Within one, the two cases run back to back."""
        return statistics.median(x / y for x, y in zip(rates[first], rates[second], strict=False))

    flops = facts["train"]["flops_per_example"]
    summary = {
        "train_vs_pytorch": ratio("train", "train, peer"),
        "flat_vs_pytorch": ratio("flat", "flat, peer"),
        "decode_vs_pytorch": ratio("decode", "decode, peer"),
        "loop_vs_lark": ratio("loop", "loop, Lark"),
        "solve_vs_jax_start": ratio("start JAX alone", "start mirage solve"),
        "matmul_fraction": flops * ratio("train", "matmuls"),
        "sampling_fraction": ratio("train", "sampling"),
        "useful_gflops": flops * median["train"] / 1e9,
        "latency_ms": 1000 / median["one command"],
        "train_peak_mb": facts["train"]["peak_mb"],
        "decode_peak_mb": facts["decode"]["peak_mb"],
        "peer_train_peak_mb": facts["train, peer"]["peak_mb"],
        "seconds": round(time.monotonic() - started),
    }
    for key, name in (("unmerged", "loop, unmerged"), ("pcfg_set", "loop, PCFG SET")):
        if name in timed:
            summary[f"host_share_{key}"] = statistics.median(x["host_share"] for x in timed[name])
    summary = {key: round(value, 3) for key, value in summary.items()}
    print(json.dumps({**summary, "backend": jax.default_backend(), **environment()}))


if __name__ == "__main__":
    main()
