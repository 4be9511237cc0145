import random

import pytest

import mirage_jax as mirage
from mirage_jax.data import printed_lists, tables, writing

AWKWARD = """input output in out command IN: OUT: in: out: # #a " "a" "" ' ['a'] ['a', 'b'] [1, 2]
[] [ ] { } {"a": "b"} *QUERY* *SUPPORT* *test* sep= sep=; ``` -- :-: , ; | in,out 1 2 // é \ufeffa
PAR1 a A"""


def written(pairs):
    return "".join(writing.lines(pairs, {" ".join(pair.command) for pair in pairs}))


def test_plain_pairs_have_no_header_and_no_note(caplog):
    assert written(mirage.as_pairs([("a", "A"), ("b c", "")])) == "a\tA\nb c\t\n"
    assert written([]) == ""
    assert not caplog.text


@pytest.mark.parametrize(
    ("first", "header"), [(("in", "out"), "input\toutput"), (("input", "x"), "command\tactions")]
)
def test_a_first_pair_that_looks_like_a_header_gets_one_above_it(first, header):
    pairs = mirage.as_pairs([first, ("a", "b"), ("a a", "b b")])
    assert written(pairs).splitlines()[:2] == [header, "\t".join(first)]


def test_words_that_look_like_a_list_are_written_as_json(caplog):
    assert written([mirage.Pair("a", "['A']")]) == """{"input": ["a"], "output": ["['A']"]}\n"""
    assert "written as JSON Lines" in caplog.text


def test_awkward_words_read_back_wherever_they_stand(monkeypatch):
    rng, words = random.Random(0), AWKWARD.split()

    def draw():
        return mirage.Pair(*(rng.choices(words, k=rng.randint(least, 2)) for least in (1, 0)))

    for _ in range(300):
        pairs = [draw() for _ in range(rng.randint(1, 4))]
        assert mirage.read_pairs(written(pairs).encode()) == pairs

    # The writer has not tried the rows that come after the head.
    for module in (writing, tables, printed_lists):
        monkeypatch.setattr(module, "HEAD_ROWS", 200)
    pairs = [mirage.Pair("a", "A")] * 200 + [mirage.Pair(word, "") for word in words]
    pairs += [draw() for _ in range(300)]
    assert mirage.read_pairs(written(pairs).encode()) == pairs
