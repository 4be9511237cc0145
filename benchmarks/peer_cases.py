"""The PyTorch side of each measurement."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator, Mapping

import jax
import numpy as np
import torch

from benchmarks import peer_models, peer_sampler, workloads
from benchmarks.workloads import Case
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.training import checkpoints

Groups = list[tuple[np.ndarray, np.ndarray]]

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_DECODE_BATCHES = (256, 1024) if _DEVICE == "cpu" else (4096, 32768)

torch._dynamo.config.recompile_limit = 64  # Past the limit, it would fall back to eager.


def _rate(run: Callable[[], float]) -> float:
    started = time.perf_counter()
    return run() / (time.perf_counter() - started)


def _fastest(options: Mapping[str, Callable[[], float]], trials: int = 2) -> Case:
    """Keeps the way of running with the best trial. The trials also warm it up."""
    rates = {name: max(_rate(run) for _ in range(trials)) for name, run in options.items()}
    best = max(rates, key=rates.__getitem__)
    return Case(options[best], {"chosen": best})


def _modes(model: peer_models.Decoder) -> dict[str, Callable[[], None]]:
    """Switches between eager and compiled blocks. They share their code, and so compile once."""

    def select(halves: list[tuple[Callable, Callable]]) -> None:
        for block, (project, finish) in zip(model.blocks, halves, strict=True):
            block.project, block.finish = project, finish

    jit = functools.partial(torch.compile, dynamic=True)
    eager = [(block.project, block.finish) for block in model.blocks]
    compiled = [(jit(project), jit(finish)) for project, finish in eager]
    return {"eager": lambda: select(eager), "compiled": lambda: select(compiled)}


def _training(batches: Iterator[Groups], half: bool) -> Case:
    model = peer_models.Decoder(workloads.WIDE.model).to(_DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)

    def step(select: Callable[[], None]) -> float:
        select()
        groups = next(batches)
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

    ways = {name: functools.partial(step, select) for name, select in _modes(model).items()}
    case = _fastest(ways, trials=3)
    return Case(case.run, case.facts | {"parameters": sum(p.numel() for p in model.parameters())})


def train(half: bool = False) -> Case:
    config = workloads.sized(workloads.WIDE)
    examples = config.batch_size * config.sampler.inputs_per_grammar
    batches = peer_sampler.prefetched(examples, groups=16 if _DEVICE == "cpu" else 4)
    case = _training(batches, half)
    lengths = [len(target) for _, target in itertools.islice(peer_sampler.examples(1), 8000)]
    return Case(case.run, case.facts | {"tokens_per_input": round(np.mean(lengths), 2)})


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
    return _training(itertools.repeat(groups), half=_DEVICE != "cpu")


def decode() -> Case:
    checkpoint = checkpoints.load()
    model = peer_models.PortedBase(checkpoint.config.model, checkpoint.params()).to(_DEVICE)
    grammar_ST, tokens, sizes = workloads.scan_states()
    grammar = torch.tensor(grammar_ST[grammar_ST.any(axis=1)], device=_DEVICE).long()
    starts, outputs = np.cumsum(sizes) - sizes, np.empty_like(tokens)

    def run(select: Callable[[], None], batch: int, share: int = 1) -> float:
        select()
        for size in np.unique(sizes):  # States of one length go together, so nothing is padded.
            place = starts[::share][sizes[::share] == size, None] + np.arange(size)
            for part in np.split(place, range(batch, len(place), batch)) if len(place) else ():
                inputs = torch.tensor(tokens[part], device=_DEVICE).long()
                outputs[part] = model.decode(grammar, inputs).cpu().numpy()
        return len(sizes[::share])

    ways = {
        f"{mode}, batch {batch}": functools.partial(run, select, batch)
        for (mode, select), batch in itertools.product(_modes(model).items(), _DECODE_BATCHES)
    }
    trial = _fastest({name: functools.partial(way, 8) for name, way in ways.items()})
    whole = ways[trial.facts["chosen"]]
    whole()
    return Case(whole, trial.facts | {"answers": workloads.fingerprint(outputs)})
