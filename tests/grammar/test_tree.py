import random

import pytest

import mirage_jax as mirage
from mirage_jax import limits
from mirage_jax.grammar import tree
from mirage_jax.grammar.tree import Atom, Excerpt, expand

LISTS = mirage.parse_grammar("""
    a -> A
    ab -> A B
    @2 $1 x -> $1 $1
    @2 $1 turned -> $1[::-1]
    @2 $1 ends -> $1[0] $1[-1] $1[5] $1[-6]
    @2 $1 riffled -> $1[::2] $1[1::2]
    @2 $1 cut -> $1[:5000]
    @2 $1 counted -> $(len($1[:5000])) $1[1:]
    @1 $1 drop $2 -> $2
""")


@pytest.mark.parametrize(("short", "longest"), [(1000, 10**6), (0, 10**6), (3, 10**6), (0, 20)])
def test_slices_of_slices_are_pythons(monkeypatch, short, longest):
    """The sizes decide whether a result is written at once, when it is sliced, or never."""
    monkeypatch.setattr(tree, "_SHORT", short)
    monkeypatch.setattr(limits, "MAX_OUTPUT_ACTIONS", longest)
    rng = random.Random(0)
    for _ in range(300):
        values = [list("abcdefg"), list("xy"), []]
        atoms = [Atom.primitive("p", tuple(value)) for value in values]
        for _ in range(6):
            chosen, parts, value = rng.choices(range(len(atoms)), k=2), ["L"], ["L"]
            for argument in rng.choices(range(2), k=3):
                start, stop = (rng.choice([None, None, rng.randint(-9, 9)]) for _ in range(2))
                step = rng.choice([None, None, -1, 2, -3])
                parts.append(mirage.Slice(argument, start, stop, step))
                value += values[chosen[argument]][start:stop:step]
            atoms.append(Atom.apply(mirage.Schema("m", 1, 1, parts), [atoms[i] for i in chosen]))
            values.append(value)
            assert atoms[-1].size == len(value)
            assert expand([Excerpt.of(atoms[-1], slice(longest))]) == tuple(value[:longest])


def test_an_index_past_the_end_gives_nothing():
    assert mirage.interpret(LISTS, "ab ends") == ("A", "B")


def test_what_is_empty_dropped_or_cut_away_costs_nothing(scan_grammar):
    assert mirage.interpret(scan_grammar, "turn" + " thrice" * 900) == ()
    huge = "ab" + " x" * 900
    assert mirage.interpret(LISTS, huge + " drop a") == ("A",)
    assert mirage.interpret(LISTS, huge + " turned ends") == ("B", "A", "A", "B")
    with pytest.raises(mirage.LimitError, match="1,000,000 actions"):
        mirage.interpret(LISTS, huge + " turned")


def test_slices_that_scatter_an_output_meet_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXCERPTS", 1000)
    with pytest.raises(mirage.LimitError, match="more pieces than the limit"):
        mirage.interpret(LISTS, "ab" + " x" * 30 + " riffled" * 100 + " cut")
    with pytest.raises(mirage.LimitError, match="more pieces than the limit"):
        mirage.interpret(LISTS, "ab" + " x" * 30 + " counted" * 100 + " ends")


def test_formulas_between_slices_visit_each_result_about_once(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXCERPTS", 2000)
    actions = ["A", "B"] * 2**13
    for _ in range(150):
        actions = ["5000", *(actions[::2] + actions[1::2])[1:]]
    assert mirage.interpret(LISTS, "ab" + " x" * 13 + " riffled counted" * 150) == tuple(actions)
