"""The PyTorch side of each measurement."""

import functools
import itertools
import time
from collections.abc import Callable, Iterator

import jax
import numpy as np
import torch

from benchmarks import peer_models, peer_sampler, workloads
from benchmarks.workloads import Case
from mirage_jax.system1 import checkpoints, vocab
from mirage_jax.system1.tasks import MetaTask

Groups = list[tuple[np.ndarray, np.ndarray]]

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_DECODE_BATCHES = (128, 256, 1024, 4096)


def _rate(run: Callable[[], float]) -> float:
    started = time.perf_counter()
    return run() / (time.perf_counter() - started)


def _fastest(options: dict[str, Callable[[], float]], trials: int = 2) -> Case:
    """Keeps the way of running with the best trial. The trials also warm it up."""
    rates = {name: max(_rate(run) for _ in range(trials)) for name, run in options.items()}
    best = max(rates, key=rates.__getitem__)
    return Case(options[best], {"chosen": best, "tried": {k: round(v) for k, v in rates.items()}})


def _training(batches: Iterator[Groups], half: bool) -> Case:
    model = peer_models.Decoder(workloads.WIDE.model).to(_DEVICE)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3, fused=True)
    blocks = {"eager": [block.forward for block in model.blocks]}
    # Blocks share their code, so compiling them one by one is quick.
    blocks["torch.compile"] = [torch.compile(f, dynamic=True) for f in blocks["eager"]]

    def step(way: str) -> float:
        for block, forward in zip(model.blocks, blocks[way], strict=True):
            block.forward = forward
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

    case = _fastest({way: functools.partial(step, way) for way in blocks}, trials=3)
    return Case(case.run, case.facts | {"parameters": sum(p.numel() for p in model.parameters())})


def train(half: bool = False) -> Case:
    config = workloads.sized(workloads.WIDE)
    examples = config.batch_size * config.sampler.inputs_per_grammar
    batches = peer_sampler.prefetched(examples, groups=16 if _DEVICE == "cpu" else 4)
    case = _training(batches, half)
    lengths = [len(target) for _, target in itertools.islice(peer_sampler.examples(1), 8000)]
    return Case(case.run, case.facts | {"tokens_per_input": round(np.mean(lengths), 2)})


def train_flat() -> Case:
    """Trains on rows of our `paper` layout, padding and all."""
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
    torch.set_default_device(_DEVICE)
    model = peer_models.PortedBase(checkpoint.config.model, checkpoint.params())
    grammar_ST, tokens, sizes = workloads.scan_states()
    grammar = torch.tensor(grammar_ST[grammar_ST.any(axis=1)]).long()
    starts, outputs = np.cumsum(sizes) - sizes, np.empty_like(tokens)

    def run(batch: int, share: int = 1) -> float:
        for size in np.unique(sizes):  # States of one length go together, so nothing is padded.
            place = starts[::share][sizes[::share] == size, None] + np.arange(size)
            for part in np.split(place, range(batch, len(place), batch)) if len(place) else ():
                outputs[part] = (
                    model.decode(grammar, torch.tensor(tokens[part]).long()).cpu().numpy()
                )
        return len(sizes[::share])

    ways = {f"batch {n}": n for n in _DECODE_BATCHES}
    trial = _fastest({name: functools.partial(run, n, 5) for name, n in ways.items()})
    whole = functools.partial(run, ways[trial.facts["chosen"]])
    whole()
    return Case(whole, trial.facts | {"answers": workloads.fingerprint(outputs)})
