import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

import mirage_jax as mirage
from mirage_jax.system2.verdict import judge
from mirage_jax.views import html, text

HOSTILE = mirage.parse_grammar('<b> -> <script>\n@1 $1 "$^$&x $2 -> $2 <i>\\ $1')


def test_words_stay_text_in_html(model):
    solutions = model.solve(HOSTILE, ['<b> "$^$&x <b>', "<u>"])
    for page in (
        html.page(HOSTILE, map(html.section, solutions)),
        HOSTILE._repr_html_(),
        solutions[0]._repr_html_(),
    ):
        assert "&lt;script&gt;" in page
        assert not re.search(r"<script|<u>|<b><b>|<i>\\|&x|https?:", page)


def test_a_verdict_shows_a_few_misses_and_folds_all_away_as_text():
    pairs = mirage.as_pairs(
        [("<b>", "<script>")] + [(f"<u> <b>{i}", "<script>") for i in range(30)]
    )
    shown, folded = html.verdict_section(judge(HOSTILE, pairs)).split("<details>")
    assert "All 30 misses contain &#x27;&lt;u&gt;&#x27;" in shown
    assert "Warning" in shown
    assert [part.count("<td>&lt;script&gt;</td>") for part in (shown, folded)] == [3, 30]
    assert not re.search("<script|<u>|<b>", shown + folded)


def test_a_very_deep_or_large_derivation_is_shown_without_expanding_it(model, scan_grammar):
    [solution] = model.solve(scan_grammar, ["walk" + " twice" * 60])
    assert "continued" in solution._repr_html_()
    assert "gives (1,048,576 actions)" in str(solution)


def test_words_stay_text_in_pictures(tmp_path):
    for kind in ("svg", "png", "dot"):
        mirage.draw_schemas(HOSTILE, tmp_path / f"g.{kind}")
    assert '"$^$&x' in [node.text for node in ElementTree.parse(tmp_path / "g.svg").iter()]
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
    dot = (tmp_path / "g.dot").read_text()
    assert r"&lt;i&gt;\\<" in dot
    assert re.findall(r"in_0:p(\d):s -> out_0:p(\d)", dot) == [("2", "0"), ("0", "2")]
    with pytest.raises(mirage.InputError, match="must end in"):
        mirage.draw_schemas(HOSTILE, tmp_path / "g.jpg")


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
@pytest.mark.parametrize("word", ["\\N", "%s", "a\\", "&amp;", '<"\\n>', "[x]"])
def test_graphviz_shows_words_as_they_are(word, tmp_path):
    def texts(path):
        svg = subprocess.run(["dot", "-Tsvg", path], capture_output=True, check=True).stdout
        return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]

    mirage.draw_schemas(mirage.Grammar({}, [mirage.Schema(word, 1, 0, [word])]), tmp_path / "g.dot")
    assert texts(tmp_path / "g.dot") == [f"{word}: priority 0", "$1", word, word]
    mirage.draw_transitions({(f"{word} 0", "b 1"): 2}, tmp_path / "t.dot")
    assert texts(tmp_path / "t.dot") == [f"{word} 0", "b 1", "2"]


def test_patterns_slices_and_settings_are_shown(tmp_path):
    grammar = mirage.parse_grammar(
        "@unknown copy\n( $1 ) -> $1\n@1.5 $1 $2 a $3 b $4 c $5 d $6 $7 -> $7[::-1] X $3"
    )
    page = grammar._repr_html_()
    assert all(f"<td>{cell}</td>" in page for cell in ("copy", "closed", "1.5", "( $1 )"))
    for kind in ("svg", "dot"):
        mirage.draw_schemas(grammar, tmp_path / f"g.{kind}")
    labels = {node.text for node in ElementTree.parse(tmp_path / "g.svg").iter()}
    assert {"( … ): closed", "$7[::-1]"} <= labels
    edges = re.findall(r"in_1:p(\d+):s -> out_1:p(\d)", (tmp_path / "g.dot").read_text())
    assert edges == [("10", "0"), ("3", "2")]


def test_a_table_aligns_its_cells_and_keeps_them_as_written():
    rows = [("name", "id", "share"), ("a", "007", "1.50"), ("long name", "1e3", "")]
    lines = ["name        id  share", "a          007   1.50", "long name  1e3"]
    assert text.table(rows).split("\n") == lines


def test_characters_that_xml_forbids_are_spelled_out(tmp_path):
    grammar = mirage.Grammar({"a\uffff": "A"}, [mirage.Schema("x\uffff", 1, 0, (0, "\ufffe\x7f"))])
    transitions = {("a\uffff\x01\ud800 0", "SEP 0"): 2, ("SEP 0", "A 0"): 2}
    for draw, subject in ((mirage.draw_schemas, grammar), (mirage.draw_transitions, transitions)):
        draw(subject, tmp_path / "g.svg")
        assert r"\uffff" in "".join(ElementTree.parse(tmp_path / "g.svg").getroot().itertext())
        draw(subject, tmp_path / "g.dot")
        assert all(map(str.isprintable, (tmp_path / "g.dot").read_text().split("\n")))
    page = html.page(grammar, [html.section(mirage.Solution("\ud800\0", ("\U0001ffff",)))])
    assert r"<h3>\ud800\x00</h3>" in page
    assert all(map(str.isprintable, page.split("\n")))


def test_a_trace_says_that_a_probability_is_for_one_step(model):
    [solution] = model.solve(HOSTILE, '<b> "$^$&x <b>')
    for view in (str(solution), solution._repr_html_()):
        assert "probability for this step" in view
        assert "confiden" not in view.lower()
