"""The PyTorch side of each measurement."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
import torch

import mirage_jax as mirage
from benchmarks import peer_base, peer_models, peer_sampler, workloads
from benchmarks.workloads import Case
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.training import checkpoints

Groups = list[tuple[np.ndarray, np.ndarray]]

Rows = list[torch.Tensor]
"""A batch, as `peer_base.Base.loss` takes it."""

Step = Callable[[Rows], torch.Tensor]
"""Makes one update, and returns the loss without waiting for the device."""

Way = Callable[[bool], float]
"""Does a round in one mode and precision, or a short trial if it is given True."""

_HOPELESS = 0.8  # Below this share of float32's matmul rate, bfloat16 cannot win.
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_ON_GPU = _DEVICE == "cuda"
_DECODE_BATCHES = (4096, 32768) if _ON_GPU else (256, 1024)
_STEPS_BEFORE_CAPTURE = 3

torch._dynamo.config.recompile_limit = 64  # Past the limit, it would fall back to eager.
if _ON_GPU:
    torch.set_float32_matmul_precision("high")  # TF32, which is JAX's default too.


def backend() -> str:
    """The kind of device that the peer runs on, by JAX's name for it."""
    return "gpu" if _ON_GPU else "cpu"


def _rate(run: Callable[[], float]) -> float:
    started = time.perf_counter()
    return run() / (time.perf_counter() - started)


@functools.cache
def _precisions() -> dict[str, bool]:
    """The precisions worth a trial. Where the processor lacks bfloat16, a trial takes minutes."""

    def multiply(x: torch.Tensor) -> float:
        return torch.isfinite(x @ x).sum().item()

    square = torch.randn(512, 512, device=_DEVICE)
    full, half = (
        max(_rate(functools.partial(multiply, square.to(dtype))) for _ in range(20))
        for dtype in (torch.float32, torch.bfloat16)
    )
    return {"float32": False} | ({"bfloat16": True} if half > _HOPELESS * full else {})


def _fastest(ways: Mapping[str, Way], facts: dict[str, Any]) -> Case:
    """Warms each way up with a short round, and keeps the one whose later trial is the fastest."""
    for way in ways.values():
        way(True)
    facts["chosen"] = next(iter(ways))

    def choose() -> None:
        facts["chosen"] = max(ways, key=lambda name: _rate(functools.partial(ways[name], True)))

    return Case(lambda: ways[facts["chosen"]](False), facts, choose)


def _modes(model: peer_models.Decoder) -> dict[str, Callable[[], None]]:
    """Switches between eager and compiled blocks. They share their code, and so compile once."""

    def select(halves: list[tuple[Callable, Callable]]) -> None:
        for block, (project, finish) in zip(model.blocks, halves, strict=True):
            block.project, block.finish = project, finish

    jit = functools.partial(torch.compile, dynamic=True)
    eager = [(block.project, block.finish) for block in model.blocks]
    compiled = [(jit(project), jit(finish)) for project, finish in eager]
    return {"eager": lambda: select(eager), "compiled": lambda: select(compiled)}


def _training(batches: Iterator[Groups], facts: dict[str, Any]) -> Case:
    model = peer_models.Decoder(workloads.WIDE.model).to(_DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    first = next(batches)
    trial_groups = first[1 :: max(1, len(first) // 4)]

    def step(select: Callable[[], None], half: bool, trial: bool) -> float:
        select()
        groups = trial_groups if trial else next(batches)
        targets = sum((labels != peer_sampler.IGNORED).sum() for _, labels in groups)
        for group in groups:
            with torch.autocast(_DEVICE, torch.bfloat16, enabled=half):
                loss = model(*(torch.from_numpy(x).to(_DEVICE) for x in group))
            (loss / targets).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        model.gain.sum().item()  # Waits for the device.
        return sum(len(tokens) for tokens, _ in groups)

    ways = {
        f"{mode}, {precision}": functools.partial(step, select, half)
        for mode, select in _modes(model).items()
        for precision, half in _precisions().items()
    }
    return _fastest(ways, facts | {"parameters": sum(p.numel() for p in model.parameters())})


def train() -> Case:
    config = workloads.sized(workloads.WIDE)
    examples = config.batch_size * config.sampler.inputs_per_grammar
    batches = peer_sampler.prefetched(examples, groups=4 if _ON_GPU else 16)
    lengths = [len(target) for _, target in itertools.islice(peer_sampler.examples(1), 8000)]
    return _training(batches, {"tokens_per_input": round(np.mean(lengths), 2)})


def train_flat() -> Case:
    """Trains on our own rows in the flat layout, padding and all."""
    task = MetaTask(workloads.FLAT)
    rows = jax.device_get(task.held_out())
    examples = [
        ([*grammar.ravel(), *inputs[inputs != vocab.PAD], vocab.SEP], [*out[out != vocab.PAD]])
        for grammar, inputs, out in zip(rows.grammar, rows.inputs[0], rows.targets[0], strict=True)
    ]
    length = rows.grammar[0].size + 2 * workloads.FLAT.sampler.row_length
    groups = [peer_sampler.collate(examples[i : i + 8], length) for i in range(0, 32, 8)]
    return _training(itertools.repeat(groups), {})


def _in_a_graph(step: Step, like: Rows) -> Step:
    """Records a step as one CUDA graph, so that a GPU does not wait for Python between kernels.

    A graph reads and writes fixed places, so each batch is copied to where the recorded one was.
    """
    places, graph, stream = [x.clone() for x in like], torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):  # Compiling and the optimizer's first step cannot be recorded.
        for _ in range(_STEPS_BEFORE_CAPTURE):
            step(places)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        loss = step(places)

    def replay(rows: Rows) -> torch.Tensor:
        for place, x in zip(places, rows, strict=True):
            place.copy_(x)
        graph.replay()
        return loss

    return replay


def _base(config: mirage.TrainConfig, params: Any) -> peer_base.Base:
    return peer_base.Base(config.model, params, blocked=not _ON_GPU).to(_DEVICE)


def train_base() -> Case:
    """Our own algorithm, on our own batches. They are drawn beforehand, and cost it nothing."""
    config = workloads.sized(workloads.BASE)
    task, batches = MetaTask(config), mirage.sample_batches(config)

    def tensors(batch: mirage.Batch) -> Rows:
        arrays = (batch.grammar, *batch.inputs, batch.targets.tokens)
        weights = torch.tensor(np.asarray(task.weights(batch)), device=_DEVICE)
        return [*(torch.tensor(x, device=_DEVICE).long() for x in arrays), weights]

    drawn = list(itertools.islice(batches, config.steps_per_dispatch))
    shipped = _base(config, checkpoints.load().params())
    loss = shipped.loss(tensors(workloads.moved_targets(drawn[0])), config.output_tokens).item()
    rounds = list(map(tensors, drawn))
    model = _base(config, init_params(config.model, 0))
    rest = [model.embedding, model.parts, model.gain, model.tables]
    muon = peer_base.Muon(model, config.muon_rate, config.weight_decay)
    adam = torch.optim.Adam(rest, config.adam_rate, (0.9, 0.99), fused=True, capturable=_ON_GPU)
    muon_step = torch.compile(muon.step) if _ON_GPU else muon.step

    def update(summed_loss: Callable[..., Any], half: bool, rows: Rows) -> torch.Tensor:
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=half):
            mean = summed_loss(rows, config.output_tokens) / rows[-1].sum()
        mean.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        muon_step()
        adam.step()
        model.zero_grad(set_to_none=not _ON_GPU)  # A graph needs the gradients to stay in place.
        return mean.detach()

    def run(step: Step, trial: bool) -> float:
        for rows in rounds:
            last = step(rows)
        assert torch.isfinite(last)  # This also waits for the device.
        return len(rounds) * config.batch_size * config.sampler.inputs_per_grammar

    compiled = torch.compile(model.loss, dynamic=False)
    if _ON_GPU:  # Without a graph, a step took over twenty times as long on an H200.
        step = _in_a_graph(functools.partial(update, compiled, True), rounds[0])
        steps = {"compiled, in a CUDA graph, bfloat16": step}
    else:
        steps = {
            f"{mode}, {precision}": functools.partial(update, summed_loss, half)
            for mode, summed_loss in (("eager", model.loss), ("compiled", compiled))
            for precision, half in _precisions().items()
        }
    ways = {name: functools.partial(run, step) for name, step in steps.items()}
    return _fastest(ways, {"loss": loss, "parameters": sum(p.numel() for p in model.parameters())})


def decode() -> Case:
    checkpoint = checkpoints.load()
    model = _base(checkpoint.config, checkpoint.params())
    grammar_ST, tokens, sizes = workloads.scan_states()
    grammar = torch.tensor(grammar_ST[grammar_ST.any(axis=1)], device=_DEVICE).long()[None]
    starts, outputs = np.cumsum(sizes) - sizes, np.empty_like(tokens)
    facts: dict[str, Any] = {}

    def run(select: Callable[[], None], half: bool, batch: int, trial: bool) -> float:
        select()
        share = 4 if trial else 1
        with torch.autocast(_DEVICE, torch.bfloat16, enabled=half), torch.inference_mode():
            prefix = model.read_grammar(grammar)
            for size in np.unique(sizes[::share]):  # Equal lengths go together, with no padding.
                place = starts[::share][sizes[::share] == size, None] + np.arange(size)
                for part in np.split(place, range(batch, len(place), batch)):
                    inputs = torch.tensor(tokens[part], device=_DEVICE).long()
                    outputs[part] = model.decode(prefix, inputs).cpu().numpy()
        facts["answers"] = workloads.fingerprint(outputs)
        return len(sizes[::share])

    ways = {
        f"{mode}, {precision}, batch {batch}": functools.partial(run, select, half, batch)
        for mode, select in _modes(model).items()
        for precision, half in _precisions().items()
        for batch in _DECODE_BATCHES
    }
    return _fastest(ways, facts)
