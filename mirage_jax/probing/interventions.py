"""Ablations and patches: from the names of activations to the values that replace them."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.inference.trace import State
from mirage_jax.probing import probes, taps
from mirage_jax.probing.activations import part_numbers
from mirage_jax.probing.assignments import Assigned, listed
from mirage_jax.probing.overrides import KEEP, Hook, Intervention, Site, as_numbers, fits
from mirage_jax.probing.probe_inputs import ProbeInputs
from mirage_jax.probing.recording import ROW_LENGTHS, Recorder
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.network.transformer import PROJECTED

Source = State | Assigned | Iterable[State | Assigned] | np.typing.ArrayLike | Hook
"""Where a patch takes its values from."""


def _all_sites(config: ModelConfig) -> Iterator[Site]:
    whole, size = range(config.width), config.width // config.heads
    neurons = range(taps.shape_of("neurons", config)[1])
    for layer in range(config.layers):
        name = f"L{layer}"
        yield Site(f"{name}.residual_in", "residual", layer, whole)
        yield Site(f"{name}.residual_out", "residual", layer + 1, whole)
        yield Site(f"{name}.attention", "mixed", layer, whole)
        yield Site(f"{name}.mlp", "mlp", layer, whole)
        yield Site(f"{name}.neurons", "neurons", layer, neurons)
        yield from (Site(f"{name}.{kind}", kind, layer, whole) for kind in PROJECTED)
        yield from (Site(f"{name}.N{i}", "neurons", layer, range(i, i + 1)) for i in neurons)
        for head in range(config.heads):
            own = whole[head * size : (head + 1) * size]
            yield Site(f"{name}.H{head}", "mixed", layer, own)
            yield from (Site(f"{name}.H{head}.{kind}", kind, layer, own) for kind in PROJECTED)


def _sites(names: Sequence[str], config: ModelConfig) -> list[Site]:
    if not names:
        raise InputError("no site is named, so nothing would change")
    known = {site.name: site for site in _all_sites(config)}
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise InputError(
                f"unknown site {name!r:.80}; the layers are L0 to L{config.layers - 1}, and the "
                f"first has L0.H0 to L0.H{config.heads - 1}, L0.attention, L0.mlp, L0.residual_in, "
                f"L0.residual_out, L0.neurons, L0.N0 to L0.N{4 * config.width - 1}, and the "
                "queries, keys and values of all heads or of one, as in L0.keys and L0.H0.keys"
            )
    return [known[name] for name in dict.fromkeys(names)]


def _positions(positions: Iterable[int] | None, part: str | None) -> np.ndarray | None:
    if positions is None:
        return None
    if part is None:
        raise InputError("positions count from the start of a part, so name the part too")
    chosen = list(positions) if isinstance(positions, Iterable) else [positions]
    if not chosen:
        raise InputError("the list of positions is empty, so nothing would change")
    allowed = range(ROW_LENGTHS[-1])
    for position in chosen:
        if not isinstance(position, numbers.Integral) or position not in allowed:
            raise InputError(f"{position!r} is no position; they go from 0 to {allowed[-1]}")
    return np.array(chosen, int)


def _recorded(
    recorder: Recorder,
    states: Any,
    sites: Sequence[Site],
    part: str | None,
    position_N: np.ndarray | None,
) -> Iterator[tuple[Site, int, np.ndarray]]:
    """Runs some states, and yields each site and part with the values that it had.

    They are [states, positions, features], with `KEEP` at the positions that a state lacks.
    """
    inputs = ProbeInputs(listed(states), recorder.config, merge=not recorder.is_paired)
    found = probes.record(recorder, inputs, {site.kind for site in sites}, part=None)
    for number, site in itertools.product(part_numbers(part), sites):
        span = (found.grammar, found.input, found.output)[number]
        values_GNF = found[site.kind][:, site.layer, span][..., site.features]
        values_GNF[found.labels[:, span] == ""] = KEEP
        if position_N is not None and position_N.max() >= values_GNF.shape[1]:
            raise InputError(
                f"no value can be taken from position {position_N.max()}: in the states that give "
                f"the values, the part has only {values_GNF.shape[1]} positions"
            )
        yield site, number, values_GNF if position_N is None else values_GNF[:, position_N]


def ablations(
    recorder: Recorder,
    names: Sequence[str],
    mean_over: Iterable[State | Assigned] | State | Assigned | None,
    part: str | None,
    positions: Iterable[int] | None,
) -> Iterator[Intervention]:
    """Replaces the named sites by zero, or by their mean over some states."""
    if mean_over is None:
        yield from patches(recorder, names, 0.0, part, positions)
        return
    sites, position_N = _sites(names, recorder.config), _positions(positions, part)
    for site, number, values_GNF in _recorded(recorder, mean_over, sites, part, position_N):
        if values_GNF.size:  # A grammar without keywords has no positions.
            axes = (0, 1) if position_N is None else 0
            mean_NF = np.atleast_2d(np.nanmean(values_GNF, axes))
            yield Intervention(site, number, position_N, mean_NF)


def patches(
    recorder: Recorder,
    names: Sequence[str],
    source: Source,
    part: str | None,
    positions: Iterable[int] | None,
) -> Iterator[Intervention]:
    """Replaces the named sites by their values in other states, by an array, or through a hook."""
    sites, position_N = _sites(names, recorder.config), _positions(positions, part)
    places = list(itertools.product(sites, part_numbers(part)))
    given: Any = list(source) if isinstance(source, Iterator) else source
    if callable(given):
        yield from (Intervention(site, number, position_N, given) for site, number in places)
    elif _holds_numbers(given):
        values = np.atleast_2d(as_numbers(given, "source"))
        yield from (_from_array(*place, position_N, values, part) for place in places)
    else:
        lone = isinstance(given, State | Assigned)
        for site, number, values_GNF in _recorded(recorder, given, sites, part, position_N):
            if values_GNF.size:
                own_N = np.arange(values_GNF.shape[1]) if position_N is None else position_N
                yield Intervention(site, number, own_N, values_GNF[0] if lone else values_GNF)


def _holds_numbers(source: Any) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and _holds_numbers(source[0])
    if hasattr(source, "__array__"):
        return np.asarray(source).dtype != object
    return arguments.holds(float, source)


def _from_array(
    site: Site, number: int, position_N: np.ndarray | None, values: np.ndarray, part: str | None
) -> Intervention:
    """An intervention that sets a site to an array [positions, features], or one for each state.

    If no positions are named, an array with one position serves them all, and an array with three
    serves the first three.
    """
    if position_N is None and values.shape[-2] != 1:
        position_N = _positions(range(values.shape[-2]), part)
    wanted = 1 if position_N is None else len(position_N), len(site.features)
    if values.ndim > 3 or not fits(values.shape[-2:], wanted):
        raise InputError(
            f"an array of shape {values.shape} does not fit {site.name}, which takes "
            f"[{wanted[1]}], [positions, {wanted[1]}] or [states, positions, {wanted[1]}]"
            + ("" if position_N is None else f", here with {wanted[0]} position(s)")
        )
    return Intervention(site, number, position_N, values)
