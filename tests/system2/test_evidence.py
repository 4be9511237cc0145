"""The evidence in a grammar's file."""

import dataclasses
import pickle
import random
from pathlib import Path

import pytest

import mirage_jax as mirage
from mirage_jax.grammar.text import file_text
from mirage_jax.system2.weights import facts
from mirage_jax.system2.weights.survey import with_evidence
from mirage_jax.system2.weights.weighing import weigh
from tests.system2.learned import WORDS, answered, chances, doubts, filled, learned
from tests.system2.random_tasks import ODD_WORDS

RULES = WORDS + "@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1"
COMMANDS = [*filled("{} y {}", "abcd", "abc"), *filled("{} x", "abcd")]


@pytest.fixture(scope="module")
def grammar():
    return learned(RULES, COMMANDS, [("a y d", "ODD")])


@pytest.mark.parametrize(
    "save",
    [
        lambda x: x.replace("\n", "\r\n").encode(),
        lambda x: x.encode("utf-8-sig"),
        lambda x: x.replace("\n", " \t\n").encode(),
        lambda x: x.replace("a -> A", "# Words\n\n  a  ->  A  # the first").rstrip().encode(),
    ],
    ids=["CRLF", "BOM", "trailing spaces", "comments"],
)
def test_the_evidence_survives_an_editor(grammar, save, tmp_path, caplog):
    (tmp_path / "g").write_bytes(save(file_text(grammar)))
    assert mirage.read_grammar(tmp_path / "g").evidence.lines == grammar.evidence.lines
    assert not caplog.messages


@pytest.mark.parametrize(
    ("old", "new"),
    [("a -> A", "a -> Z"), ("@2 ", "@0 "), ("a -> A", "a -> A\ne -> E"), ('"pairs": 4', '"pairs')],
    ids=["word", "priority", "new word", "evidence"],
)
def test_an_edit_drops_the_evidence_with_a_note(grammar, old, new, caplog):
    assert mirage.parse_grammar(file_text(grammar).replace(old, new), "g").evidence is None
    [note] = caplog.messages
    assert note.startswith("g:") and "edited, so its evidence is dropped" in note


def test_the_evidence_is_no_part_of_the_rules(grammar):
    written = mirage.parse_grammar(RULES)
    assert (grammar, hash(grammar), str(grammar)) == (written, hash(written), file_text(written))
    assert written.evidence is None and weigh(written, ("a",)) is None
    assert grammar.with_priority("x", 0).evidence is None
    assert dataclasses.replace(grammar, schemas=()).evidence is None


def test_only_the_missed_pairs_are_in_the_file_or_the_pickle(grammar):
    for text in (file_text(grammar), pickle.dumps(grammar).decode("latin-1")):
        assert [x for x in [*COMMANDS, "a y d"] if x in text] == ["a y d"]


def test_the_order_of_the_pairs_does_not_matter(grammar):
    again = learned(RULES, COMMANDS[::-1], [("a y d", "ODD")])
    assert file_text(again) == file_text(grammar)


@pytest.mark.parametrize("seed", range(8))
def test_odd_words_keep_their_weights_in_a_file(seed):
    a, b, c, x, y, action = random.Random(seed).sample(ODD_WORDS, 6)
    schemas = [mirage.Schema(x, 1, 0, [0, action], 2), mirage.Schema(y, 1, 1, [1, 0], 1)]
    written = mirage.Grammar({a: [b], b: [c, a], c: [x]}, schemas)
    pairs = [*answered(written, [[a, x], [b, y, a]]), mirage.Pair([a, y, a], [y, "#", "\ud800"])]
    grammar = with_evidence(written, pairs)
    saved = mirage.parse_grammar(file_text(grammar))
    for command in [(a, y, b, x), (c,), (a, y, a)]:
        assert weigh(saved, command) == weigh(grammar, command)
        assert weigh(saved, command).doubts


def test_the_first_form_of_the_evidence_is_still_read(caplog):
    """This file must never be written anew: users have files like it."""
    grammar = mirage.read_grammar(Path(__file__).with_name("evidence_1.grammar"))
    assert not caplog.messages
    assert len({type(facts.from_line(line)) for line in grammar.evidence.lines}) == 11
    assert doubts(grammar, "a b") == []
    for command, cause in {
        "end a b c": "at another priority",
        "a b twice": "whether the join or 'twice' goes first",
        "old d": "whether 'd' is of the class @soft",
        "7 per 2": "with a remainder",
        "old a": "1 is missed",
        "e": "explains no training pair with 'e'",
        "twicee": "may be a typo for 'twice'",
    }.items():
        assert cause in " ".join(doubts(grammar, command)), command
    assert "ODD" in chances(grammar, "old a")
