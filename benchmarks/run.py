"""Times all sides in turn, on the same cores. The last line of output is one JSON object."""

import json
import statistics
import sys
from typing import Any

import jax

from benchmarks import workloads
from benchmarks.workers import Worker
from mirage_jax.experiments.reproduce import environment
from mirage_jax.views.text import table

# Name, process, unit, rounds, and the case's builder with its arguments.
CASES: tuple[tuple[Any, ...], ...] = (
    ("train", "train", "examples", 5, "train"),
    ("train, peer", "peer", "examples", 5, "train"),
    ("train, peer in bfloat16", "peer", "examples", 5, "train", True),
    ("matmuls", "other", "FLOP", 5, "matmuls"),
    ("sampling", "other", "examples", 5, "sampling"),
    ("flat", "other", "examples", 3, "train_flat"),
    ("flat, peer", "peer", "examples", 3, "train_flat"),
    ("decode", "decode", "states", 5, "decode"),
    ("decode, peer", "peer", "states", 5, "decode"),
    ("loop", "decode", "commands", 5, "loop", True),
    ("loop, Lark", "parser", "commands", 5, "loop"),
    ("loop, unmerged", "decode", "commands", 2, "loop", False),
    *[("loop, PCFG SET", "decode", "commands", 2, "loop_pcfg_set")] * workloads.PCFG_SET.is_dir(),
    ("one command", "decode", "commands", 3, "one_command"),
    ("start mirage solve", "other", "processes", 3, "start_solve"),
    ("start JAX alone", "other", "processes", 3, "start_jax"),
    *((f"base, {8 * n} examples a step", "other", "examples", 3, "train_base", n) for n in (8, 32)),
    *(
        (f"decode {states} x {length}", "decode", "tokens", 3, "decode_chains", states, length)
        for states, length in ((1, 15), (64, 15), (2048, 15), (512, 63), (32, 999))
    ),
)

Facts = dict[str, Any]


def measure() -> tuple[dict[str, list[Facts]], dict[str, Facts]]:
    """Warms every case up, and then goes round them all, so that drift hits each alike."""
    workers = {name: Worker("our_cases") for name in ("train", "decode", "other")}
    workers |= {"peer": Worker("peer_cases"), "parser": Worker("peer_parser")}
    try:
        facts = {}
        timed: dict[str, list[Facts]] = {name: [] for name, *_ in CASES}
        for name, worker, _, _, *builder in CASES:
            print(f"warming up: {name}", file=sys.stderr)
            facts[name] = workers[worker].build(name, *builder)
        for turn in range(max(case[3] for case in CASES)):
            print(f"round {turn + 1}", file=sys.stderr)
            for name, worker, _, rounds, *_ in CASES:
                if turn < rounds:
                    timed[name].append(workers[worker].time(name))
        return timed, facts
    finally:
        for process in workers.values():
            process.close()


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
    timed, facts = measure()
    check_fairness(facts)
    rates = {name: [turn["rate"] for turn in turns] for name, turns in timed.items()}
    median = {name: statistics.median(values) for name, values in rates.items()}
    rows: list[tuple[str, ...]] = [
        ("case", "per second", "median", "min", "max", "warm-up s", "peer runs")
    ]
    for name, _, unit, *_ in CASES:
        figures = (median[name], min(rates[name]), max(rates[name]))
        shown = map(_figure, figures)
        rows.append(
            (name, unit, *shown, f"{facts[name]['seconds']:.1f}", facts[name].get("chosen", ""))
        )
    print(table(rows, text_columns=2))

    useful = median["train"] * facts["train"]["flops_per_example"]
    best_peer = max(median["train, peer"], median["train, peer in bfloat16"])
    summary = {
        "train_vs_pytorch": median["train"] / best_peer,
        "decode_vs_pytorch": median["decode"] / median["decode, peer"],
        "loop_vs_lark": median["loop"] / median["loop, Lark"],
        "solve_vs_jax_start": median["start JAX alone"] / median["start mirage solve"],
        "matmul_fraction": useful / median["matmuls"],
        "sampling_fraction": median["train"] / median["sampling"],
        "train_vs_pytorch_float32": median["train"] / median["train, peer"],
        "flat_vs_pytorch": median["flat"] / median["flat, peer"],
        "useful_gflops": useful / 1e9,
        "latency_ms": 1000 / median["one command"],
        "train_peak_mb": facts["train"]["peak_mb"],
        "decode_peak_mb": facts["decode"]["peak_mb"],
        "peer_train_peak_mb": facts["train, peer"]["peak_mb"],
    }
    for key, name in (("unmerged", "loop, unmerged"), ("pcfg_set", "loop, PCFG SET")):
        if name in timed:
            summary[f"host_share_{key}"] = statistics.median(x["host_share"] for x in timed[name])
    summary = {key: round(value, 3) for key, value in summary.items()}
    print(json.dumps({**summary, "backend": jax.default_backend(), **environment()}))


if __name__ == "__main__":
    main()
