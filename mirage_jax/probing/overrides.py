"""What an intervention is, and how its values are laid out over the rows of one pass."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.probing import taps

KEEP = np.float32("nan")
"""In place of a value: the activation stays as it is."""

Hook = Callable[[np.ndarray], Any]
"""From one state's activation in one part, [positions, features], to the value to use."""


class Site(NamedTuple):
    """An activation that can be replaced: some features of one of the network's taps."""

    name: str
    kind: str
    layer: int
    features: range


class Intervention(NamedTuple):
    """What takes the place of a site's values, in one part.

    Attributes:
      site: the activation.
      part: `GRAMMAR`, `INPUT` or `OUTPUT`.
      position_N: positions from the start of the part, or None for all. A state may lack some.
      values: a hook, or an array [positions, features], whose axes may have size one. A *paired*
        array has one more axis in front, for the states of a probe.
    """

    site: Site
    part: int
    position_N: np.ndarray | None
    values: np.ndarray | Hook

    @property
    def is_paired(self) -> bool:
        return not callable(self.values) and self.values.ndim == 3

    @property
    def depth(self) -> tuple[int, int]:
        """Sorts interventions in the order in which the network meets them."""
        return self.site.layer, taps.KINDS.index(self.site.kind)

    def check_reach(self, size_G: np.ndarray) -> None:
        """Raises if it would change nothing in states whose part has so many positions."""
        if self.position_N is None:
            return
        reached_GN = self.position_N < size_G[:, None]
        if not callable(self.values):
            reached_GN = reached_GN & ~np.isnan(self.values[..., 0])
        if not reached_GN.any():
            raise InputError(
                f"the change of {self.site.name} at position {self.position_N.min()} touches "
                f"nothing: the {taps.PARTS[self.part]} has at most {size_G.max()} positions in "
                "these states, counted from 0"
            )

    def write(
        self,
        values_GNF: np.ndarray,
        present_GN: np.ndarray,
        row_G: np.ndarray,
        current: Callable[[], np.ndarray],
    ) -> None:
        """Writes its values into the overrides of its layer.

        Args:
          values_GNF: the overrides.
          present_GN: the positions of the pass that are no padding.
          row_G: the state that each row holds.
          current: computes the layer's activations under the overrides so far.
        """
        place_GN, size_G = np.argsort(~present_GN, kind="stable"), present_GN.sum(axis=-1)
        position_N = np.arange(size_G.max()) if self.position_N is None else self.position_N
        row_K, entry_K = np.nonzero(position_N < size_G[:, None])
        features = slice(self.site.features.start, self.site.features.stop)
        place = row_K, place_GN[row_K, position_N[entry_K]], features
        if not len(row_K):
            return
        if callable(self.values):
            by_state = np.split(current()[place], np.flatnonzero(np.diff(row_K)) + 1)
            new_KF = np.concatenate([self._hooked(self.values, x) for x in by_state])
        else:
            given = self.values[row_G] if self.is_paired else self.values
            shape = len(present_GN), len(position_N), len(self.site.features)
            new_KF = np.broadcast_to(given, shape)[row_K, entry_K]
        values_GNF[place] = np.where(np.isnan(new_KF), values_GNF[place], new_KF)

    def _hooked(self, hook: Hook, x_NF: np.ndarray) -> np.ndarray:
        result = hook(x_NF)
        new = as_numbers(x_NF if result is None else result, f"the new value of {self.site.name}")
        if not fits(new.shape, x_NF.shape):
            raise InputError(
                f"the function gives {self.site.name} the shape {new.shape}, not {x_NF.shape}"
            )
        return np.broadcast_to(new, x_NF.shape)


def as_numbers(values: Any, name: str) -> np.ndarray:
    """A copy of a caller's values. NaN is refused, since it would be read as `KEEP`."""
    try:
        array = np.array(values, np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} is {values!r:.60}; it must be an array of numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds numbers that are not finite")
    return array


def fits(shape: Sequence[int], wanted: Sequence[int]) -> bool:
    """Whether an array of this shape can be broadcast to the wanted one."""
    sizes = zip(reversed(shape), reversed(wanted), strict=False)
    return len(shape) <= len(wanted) and all(size in (1, full) for size, full in sizes)
