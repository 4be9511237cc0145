"""Ablations and patches: from the names of activations to the values that replace them."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.inference import probing
from mirage_jax.inference.activations import part_numbers
from mirage_jax.inference.recording import ROW_LENGTHS, Intervention, Recorder, Site
from mirage_jax.inference.trace import State
from mirage_jax.system1.config import ModelConfig


def _sites_by_name(config: ModelConfig) -> Iterator[tuple[str, Site]]:
    size = config.width // config.heads
    for layer in range(config.layers):
        for head in range(config.heads):
            yield f"L{layer}.H{head}", Site("mixed", layer, slice(head * size, (head + 1) * size))
        yield f"L{layer}.attention", Site("mixed", layer)
        yield f"L{layer}.mlp", Site("mlp", layer)
        yield f"L{layer}.residual_in", Site("residual", layer)
        yield f"L{layer}.residual_out", Site("residual", layer + 1)


def _sites(names: Sequence[str], config: ModelConfig) -> list[Site]:
    known = dict(_sites_by_name(config))
    for name in names:
        if not isinstance(name, str) or name not in known:
            first_layer = ", ".join(x for x in known if x.startswith("L0."))
            raise InputError(
                f"unknown site {name!r:.80}; the layers are L0 to L{config.layers - 1}, "
                f"and the first has {first_layer}"
            )
    return [known[name] for name in names]


def _positions(positions: Iterable[int] | None, part: str | None) -> np.ndarray | None:
    if positions is None:
        return None
    if part is None:
        raise InputError("positions count from the start of a part, so name the part too")
    listed = list(positions) if isinstance(positions, Iterable) else [positions]
    allowed = range(ROW_LENGTHS[-1])
    for position in listed:
        if not isinstance(position, numbers.Integral) or position not in allowed:
            raise InputError(f"{position!r} is no position; they go from 0 to {allowed[-1]}")
    return np.array(listed, int)


def _recorded(
    recorder: Recorder, states: Iterable[State], sites: Sequence[Site], part: str | None
) -> Iterator[tuple[Site, int, np.ndarray, np.ndarray]]:
    """For each site and part: the sum over the states at each position, and how many have it."""
    found = probing.probe_many(recorder, states, {site.kind for site in sites}, part=None)
    for number, site in itertools.product(part_numbers(part), sites):
        span = (found.grammar, found.input, found.output)[number]
        count_N = (found.labels[:, span] != "").sum(axis=0)
        yield site, number, found[site.kind][:, site.layer, span].sum(axis=0), count_N


def _means(sum_ND: np.ndarray, count_N: np.ndarray, position_N: np.ndarray) -> np.ndarray:
    if (position_N >= len(count_N)).any():
        raise InputError(
            f"no value can be taken from position {position_N.max()}: in the states that give the "
            f"values, the part has only {len(count_N)} positions"
        )
    return sum_ND[position_N] / count_N[position_N, None]


def ablations(
    recorder: Recorder,
    names: Sequence[str],
    mean_over: Iterable[State] | None,
    part: str | None,
    positions: Iterable[int] | None,
) -> Iterator[Intervention]:
    """Replaces the named sites by zero, or by their mean over some states."""
    sites, position_N = _sites(names, recorder.config), _positions(positions, part)
    if mean_over is None:
        for number, site in itertools.product(part_numbers(part), sites):
            yield Intervention(site, number, position_N, np.zeros(recorder.config.width))
        return
    for site, number, sum_ND, count_N in _recorded(recorder, mean_over, sites, part):
        if position_N is None:
            yield Intervention(site, number, None, sum_ND.sum(axis=0) / max(1, count_N.sum()))
        else:
            yield Intervention(site, number, position_N, _means(sum_ND, count_N, position_N))


def patches(
    recorder: Recorder,
    names: Sequence[str],
    source: State,
    part: str | None,
    positions: Iterable[int] | None,
) -> Iterator[Intervention]:
    """Replaces the named sites by their values in the step from `source`."""
    sites, chosen_N = _sites(names, recorder.config), _positions(positions, part)
    for site, number, sum_ND, count_N in _recorded(recorder, [source], sites, part):
        position_N = np.arange(len(count_N)) if chosen_N is None else chosen_N
        yield Intervention(site, number, position_N, _means(sum_ND, count_N, position_N))
