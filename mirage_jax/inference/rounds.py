"""Algorithm 1 on arrays: all shapes take their steps together, until only atoms are left.

The unfinished states lie end to end, each closed by `END`. In a *round*, the network names keywords
in all of them, and one mask removes the tokens that the named schemas consumed. So the work in
Python grows with the number of rounds, and not with the number of commands.

Array names end in their axes: S counts the states, N their tokens, and A the matches of a round.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mirage_jax.inference import anonymize, runs
from mirage_jax.inference.applications import Applications, Matcher
from mirage_jax.inference.decisions import Naming, Network, Pending
from mirage_jax.inference.symbols import ATOM, END, SYMBOL, Alphabet, Symbols
from mirage_jax.system1.data import step_rule


class States(NamedTuple):
    """Some unfinished states.

    Attributes:
      shape_S: the number of the shape that each state started as.
      size_S: its number of tokens, with `END`.
      symbol_N: each token's symbol.
      slot_N: each token as the network is shown it: a slot's number, or `step_rule.ATOM`.
      cell_N: each token's cell, counted from the start of its command.
    """

    shape_S: np.ndarray
    size_S: np.ndarray
    symbol_N: np.ndarray
    slot_N: np.ndarray
    cell_N: np.ndarray

    @staticmethod
    def start(
        alphabet: Alphabet, shapes: Sequence[Symbols], slots: Mapping[int, Mapping[int, int]]
    ) -> "States":
        """The first states of some shapes. `slots` has their numbers, and each symbol's slot."""
        closed = [(*shapes[number], END) for number in slots]
        size_S = runs.sizes_of(closed)
        symbol_N = np.fromiter(itertools.chain(*closed), SYMBOL)
        shown = (map(x.__getitem__, own) for x, own in zip(slots.values(), closed, strict=True))
        slot_N = np.fromiter(itertools.chain(*shown), np.int8)
        cell_N = runs.starts_of(symbol_N != alphabet.join)  # A join has no phrase, and so no cell.
        cell_N -= cell_N[runs.starts_of(size_S)].repeat(size_S)
        return States(np.fromiter(slots, np.intp), size_S, symbol_N, slot_N, cell_N)

    def after(self, token_AW: np.ndarray) -> tuple["States", np.ndarray]:
        """Replaces each match by an atom. Returns the states that go on, and `Round.atoms_S`.

        A state without a match does not go on: its step failed.
        """
        symbol_N, slot_N = self.symbol_N.copy(), self.slot_N.copy()
        symbol_N[token_AW[:, 0]], slot_N[token_AW[:, 0]] = ATOM, step_rule.ATOM
        kept_N = np.ones(len(symbol_N), bool)
        kept_N[token_AW[:, 1:]] = False
        starts = runs.starts_of(self.size_S)
        size_S = np.add.reduceat(kept_N, starts, dtype=np.intp)
        has_keyword_S = np.logical_or.reduceat(kept_N & (symbol_N > END), starts)
        goes_on_S = has_keyword_S & (size_S < self.size_S)
        kept_N &= goes_on_S.repeat(self.size_S)
        tokens = symbol_N[kept_N], slot_N[kept_N], self.cell_N[kept_N]
        atoms_S = np.where(has_keyword_S, 0, size_S - 1)
        return States(self.shape_S[goes_on_S], size_S[goes_on_S], *tokens), atoms_S


class Round(NamedTuple):
    """One step of some states.

    Attributes:
      states: the states before the step.
      namings: the network's output for each state.
      named_N: the tokens that it named.
      applications: the matches that those names apply.
      atoms_S: for each state that is now finished, its number of atoms; otherwise 0.
    """

    states: States
    namings: list[Naming]
    named_N: np.ndarray
    applications: Applications
    atoms_S: np.ndarray


def rounds(
    network: Network, table: anonymize.Table, match: Matcher, states: States, max_steps: int | None
) -> Iterator[Round]:
    """Takes steps until every state is finished or has failed, or until `max_steps`.

    The next round is sent to the device before this one is yielded, so that the caller works while
    the network does.
    """

    def ask(states: States, step: int) -> Pending | None:
        if step == max_steps or not len(states.size_S):
            return None
        stops = states.size_S.cumsum()
        return network.ask(table, list(runs.keys(states.slot_N, stops - states.size_S, stops)))

    step = 0
    pending = ask(states, step)
    while pending:
        namings = pending()
        named_N = np.frombuffer(b"".join([naming.marks for naming in namings]), bool)
        applications = match(states.symbol_N, named_N)
        following, atoms_S = states.after(applications.token_AW)
        pending = ask(following, step := step + 1)
        yield Round(states, namings, named_N, applications, atoms_S)
        states = following
