"""The Python side of `make features`: `python feature_calls.py FUNCTION ARGUMENT...`.

A function reads its inputs from the working directory, and prints what the matching command would,
so that one check serves both. It uses only what the manual shows, and so runs under any release
that has the feature.
"""

import contextlib
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import mirage_jax as mirage

SUGGESTIONS = 10


@contextlib.contextmanager
def timed() -> Iterator[None]:
    """Marks the part of a function whose time is reported."""
    seconds, cpu_seconds = time.perf_counter(), time.process_time()
    yield
    times = {
        "seconds": time.perf_counter() - seconds,
        "cpu_seconds": time.process_time() - cpu_seconds,
    }
    Path("timed.json").write_text(json.dumps(times))


def _grammar() -> mirage.Grammar:
    return mirage.read_grammar("given.grammar")


def _commands() -> list[str]:
    return Path("commands.txt").read_text("utf-8").splitlines()


def _print_pairs(pairs: list["mirage.Pair"]) -> None:
    for command, actions in pairs:
        print(" ".join(command), " ".join(actions), sep="\t")


def _print_answers(solutions: list[mirage.Solution]) -> None:
    for solution in solutions:
        print(" ".join(solution.output or ()))


def read(path: str, targets: str | None = None) -> None:
    with timed():
        pairs = mirage.read_pairs(path, targets=targets)
    _print_pairs(pairs)


def induce(extractor: str) -> None:
    pairs = mirage.read_pairs("train.tsv")
    with timed():
        print(mirage.induce(pairs, extractor))


def verdict() -> None:
    pairs, grammar = mirage.read_pairs("train.tsv"), _grammar()
    with timed():
        found = mirage.induce_with_verdict(pairs, lambda _: grammar)
        print(found, *found.misses(), sep="\n")


def doubts() -> None:
    grammar, commands = _grammar(), _commands()
    found = mirage.induce_with_verdict(mirage.read_pairs("train.tsv"), lambda _: grammar)
    with timed():
        for command in commands:
            print(json.dumps({"doubts": found.doubts(command)}))


def weights() -> None:
    solutions = mirage.load().solve(_grammar(), _commands())
    with timed():
        for solution in solutions:
            print(json.dumps({"doubts": solution.doubts, "probability": solution.probability}))


def revise() -> None:
    pairs, grammar = mirage.read_pairs("train.tsv"), _grammar()
    with timed():
        print(mirage.induce(pairs, revise=grammar))


def suggest() -> None:
    pairs, pool = mirage.read_pairs("train.tsv"), _commands()
    with timed():
        print(*mirage.suggest(pairs, SUGGESTIONS, pool), sep="\n")


def sample(count: str, depth: str) -> None:
    grammar = _grammar()
    with timed():
        pairs = list(mirage.sample_pairs(grammar, int(count), int(depth)))
    _print_pairs(pairs)


def solve() -> None:
    model, grammar, commands = mirage.load(), _grammar(), _commands()
    with timed():
        solutions = model.solve(grammar, commands)
    _print_answers(solutions)


def evaluate() -> None:
    model, grammar, test = mirage.load(), _grammar(), mirage.read_pairs("test.tsv")
    with timed():
        score = mirage.evaluate(model, grammar, test)
    print(score.correct, score.total)


def sweep() -> None:
    with timed():
        print(mirage.sweep("train.tsv", "test.tsv", "work", sizes=[100, 300], seeds=2))


def probe() -> None:
    model, grammar = mirage.load(), _grammar()
    states = [model.start(grammar, command) for command in _commands()]
    with timed():
        probes = model.probe_many(states, "attention", "residual", part="input")
    sums = probes["attention"].sum(axis=-1).mean(axis=(1, 2))
    is_whole = abs(sums - (probes.labels[:, probes.input] != "")).max(axis=-1) < 1e-3
    print((probes.correct & is_whole).mean())


def intervene() -> None:
    """Nothing reads the last layer at the grammar's positions, so the answers stay right."""
    model, grammar, commands = mirage.load(), _grammar(), _commands()
    states = [model.start(grammar, command) for command in commands]
    with timed():
        ablated = model.ablate("L3.mlp", mean_over=states, part="grammar")
        solutions = ablated.patch("L1.H0", source=lambda x: x).solve(grammar, commands)
    _print_answers(solutions)


def gradients() -> None:
    """The logits are linear in the last gain, so its gradient times itself gives them back."""
    import jax

    model, grammar = mirage.load(), _grammar()
    states = [model.start(grammar, command) for command in _commands()]
    with timed():
        batch = mirage.encode(model.config, states)
        differentiated = jax.value_and_grad(
            lambda params: mirage.forward(model.config, params, batch)[0][:, 0].max(axis=-1).mean()
        )
        logit, gradient = jax.block_until_ready(differentiated(model.params))
    print(float(abs((gradient["gain"] * model.params["gain"]).sum() / logit - 1) < 1e-3))


def page() -> None:
    solutions = mirage.load().solve(_grammar(), _commands())
    with timed():
        shown = [solution._repr_html_() for solution in solutions]  # type: ignore[attr-defined]
    Path("page.html").write_text("\n".join(shown), "utf-8")


def draw_derivation() -> None:
    [solution] = mirage.load().solve(_grammar(), _commands())
    with timed():
        mirage.draw_derivation(solution, "picture.svg")


def draw_schemas() -> None:
    grammar = _grammar()
    with timed():
        mirage.draw_schemas(grammar, "picture.svg")


def draw_transitions() -> None:
    transitions = mirage.CSCG().transitions(mirage.read_pairs("train.tsv"))
    with timed():
        mirage.draw_transitions(transitions, "picture.svg")


def plot_attention() -> None:
    model = mirage.load()
    found = model.probe(model.start(_grammar(), *_commands()))
    with timed():
        mirage.plot_attention(found, head="all").savefig("picture.svg")


def plot_training() -> None:
    with timed():
        mirage.plot_training(sorted(Path().glob("run_*"))).savefig("picture.svg")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
