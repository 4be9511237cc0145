"""Times all sides in turn, on the same cores. The last line of output is one JSON object."""

import concurrent.futures
import json
import statistics
import sys
import time
from typing import Any, NamedTuple

import jax

from benchmarks import languages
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
_SOLVERS = (("loop", "decode", "loop"), ("Lark", "parser", "loop"), ("stepper", "probe", "stepper"))
ENTRIES = (
    Entry("train", "train", "examples", 4, ("train",)),
    Entry("train, peer", "peer", "examples", 4, ("train",)),
    Entry("base", "other", "examples", 4, ("train_base",)),
    Entry("base, peer", "peer", "examples", 4, ("train_base",)),
    Entry("matmuls", "other", "FLOP", 4, ("matmuls",)),
    Entry("sampling", "other", "examples", 2, ("sampling",)),
    Entry("flat", "other", "examples", 4, ("train_flat",)),
    Entry("flat, peer", "peer", "examples", 4, ("train_flat",)),
    Entry("decode", "decode", "states", 4, ("decode",)),
    Entry("decode, peer", "peer", "states", 4, ("decode",)),
    *(
        Entry(f"{language}, {name}", process, "commands", 3, (builder, language))
        for language in languages.AVAILABLE
        for name, process, builder in _SOLVERS
    ),
    Entry("scan, unmerged", "decode", "commands", 1, ("loop", "scan", False)),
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
        ours, theirs = (workers[process].backend() for process in ("train", "peer"))
        if ours != theirs:
            sys.exit(
                f"JAX runs on the {ours} and PyTorch on the {theirs}, so a ratio would mean "
                "nothing. Install both for one device, or run mirage benchmark, which has no peer."
            )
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
    for case, fact, tolerance in (
        ("train", "parameters", 0.01),
        ("train", "tokens_per_input", 0.03),
        ("base", "parameters", 0),
        ("base", "loss", 0.01),
    ):
        ours, theirs = facts[case][fact], facts[f"{case}, peer"][fact]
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
        "train_vs_papers_recipe_in_pytorch": ratio("train", "train, peer"),
        "train_vs_our_algorithm_in_pytorch": ratio("base", "base, peer"),
        "flat_vs_pytorch": ratio("flat", "flat, peer"),
        "decode_vs_pytorch": ratio("decode", "decode, peer"),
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
    for language in languages.AVAILABLE:
        loop = f"{language}, loop"
        summary[f"loop_vs_lark_{language}"] = ratio(loop, f"{language}, Lark")
        summary[f"loop_vs_stepper_{language}"] = ratio(loop, f"{language}, stepper")
        summary[f"host_share_{language}"] = statistics.median(x["host_share"] for x in timed[loop])
        lark = zip(timed[loop], rates[f"{language}, Lark"], strict=True)
        hosts = (peer * turn["host_share"] / turn["rate"] for turn, peer in lark)
        summary[f"host_time_vs_lark_{language}"] = statistics.median(hosts)
    summary = {key: round(value, 3) for key, value in summary.items()}
    print(json.dumps({**summary, "backend": jax.default_backend(), **environment()}))


if __name__ == "__main__":
    main()
