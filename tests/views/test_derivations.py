"""Derivation trees, and how classes, tables and formulas are shown."""

import itertools
import re
from xml.etree import ElementTree

import pytest

import mirage_jax as mirage
from mirage_jax.views import nodes

VALUES = mirage.parse_grammar("""
    @unknown numbers
    jump -> JUMP
    @4 not $1=0 -> 1
    @4 not $1=1 -> 0
    @3 $1=0 or $2=0 -> 0
    @3 $1=0 or $2=1 -> 1
    @3 $1=1 or $2=0 -> 1
    @2 $1 hundred $2 -> $($1 * 100 + $2)
    @1 $1 times $2 -> START $(repeat($1, $2))
""")


@pytest.fixture(scope="module")
def sentences(root):
    return mirage.read_grammar(root / "tests/grammars/sentences.grammar")


def walk(found):
    for node in found:
        yield node
        yield from walk(node.children())


def results(solution):
    found = walk(nodes.roots(solution))
    return [(node.name, node.label, node.note) for node in found if node.result]


def test_the_leaves_are_the_commands_words_and_long_results_are_given_by_their_parts(
    model, sentences
):
    [solution] = model.solve(sentences, "Emma said that the cat next to Emma gave Emma a cake")
    leaves = [node for node in walk(nodes.roots(solution)) if not node.result]
    assert " ".join(node.label for node in leaves) == solution.command
    assert leaves[1][:3] == ("keyword", "said", "@verb")
    assert results(solution)[:3] == [
        ("#5", "say ( agent = Emma , ccomp = #4 )", "31 actions"),
        ("#4", "give ( agent = #3 , recipient = Emma , theme = cake )", "22 actions"),
        ("#3", "* cat ( nmod . beside = Emma )", ""),
    ]


def test_each_computed_value_is_shown(model):
    short, long = model.solve(VALUES, ["jump times 0 hundred not 0", "jump times 3 hundred 7"])
    assert results(short) == [
        ("#3", "START JUMP", "repeat(JUMP, 1)"),
        ("#2", "1", "0 * 100 + 1"),
        ("#1", "1", "case not $1=0"),
    ]
    assert results(long)[0] == ("#2", "START repeat(JUMP, 307)", "308 actions")
    for view in (str(long), long._repr_html_()):
        assert "(308 actions), where $(repeat($1, $2)) is (307 actions)" in view
    assert "by $1 hundred $2 -> $($1 * 100 + $2)   gives 307\n" in str(long)


def test_no_text_of_a_picture_leaves_its_box_and_no_boxes_overlap(model, scan_grammar):
    [solution] = model.solve(scan_grammar, "jump around right thrice after walk left twice")
    [axes] = mirage.draw_derivation(solution).axes
    boxes = [patch.get_window_extent() for patch in axes.patches]
    assert len(boxes) == 8 + 5
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for line in axes.texts:
        extent = line.get_window_extent()
        if extent.y0 < max(box.y1 for box in boxes):  # The output stands above the tree.
            assert any(box.contains(*extent.min) and box.contains(*extent.max) for box in boxes)


def test_a_picture_is_written_in_three_formats_and_words_stay_text(model, tmp_path):
    grammar = mirage.parse_grammar('<b> -> <script>\n@1 $1 "$^$&x -> $1 $1')
    [solution] = model.solve(grammar, '<b> "$^$&x')
    for kind, start in (("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
        mirage.draw_derivation(solution, tmp_path / f"t.{kind}")
        assert (tmp_path / f"t.{kind}").read_bytes().startswith(start)
    texts = {node.text for node in ElementTree.parse(tmp_path / "t.svg").iter()}
    assert {"<b>", '"$^$&x', "#1 = <script> <script>"} <= texts


def test_a_failure_is_drawn_as_far_as_it_got_and_a_huge_tree_is_refused(model):
    failed, unread, huge = model.solve(VALUES, ["not not 0 or 2", "run", "not " * 101 + "0"])
    texts = " ".join(x.get_text() for x in mirage.draw_derivation(failed).axes[0].texts)
    assert "Failed: no case of '$1 or $2' holds" in texts
    assert "#2 = 0" in texts
    for solution, cause in ((unread, "unknown word 'run'"), (huge, "limit of 200 nodes")):
        with pytest.raises(mirage.InputError, match=cause):
            mirage.draw_derivation(solution)


def test_solve_draws_one_command(run, root, tmp_path):
    flags = "solve", f"--grammar={root}/tests/grammars/scan.grammar", f"--tree={tmp_path}/t.svg"
    assert "--tree draws one command" in run(*flags, "walk", "run", status=1)[1]
    run(*flags, "walk twice")
    assert "#1 = I_WALK I_WALK" in (tmp_path / "t.svg").read_text()


def rows(page):
    return [re.findall(r"<t[dh]>(.*?)</t[dh]>", row) for row in page.split("<tr>")[1:]]


def test_a_table_is_a_grid_on_a_page_and_one_panel_in_a_graph(tmp_path):
    assert rows(VALUES._repr_html_())[5:10] == [
        ["Pattern", "$1=0", "$1=1"],
        ["@4 not $1", "1", "0"],
        ["@3 $1 or $2", "$2=0", "$2=1"],
        ["$1=0", "0", "1"],
        ["$1=1", "1", ""],
    ]
    mirage.draw_schemas(VALUES, tmp_path / "g.dot")
    dot = (tmp_path / "g.dot").read_text()
    assert dot.count("subgraph") == 4
    assert "or: priority 3; one of 3 cells" in dot
    assert re.findall(r"in_2:p(\d):s -> out_2:p(\d)", dot) == [("0", "0"), ("2", "0")]


def test_a_page_shows_classes_after_the_rules(sentences, tmp_path):
    found = rows(sentences._repr_html_())
    assert found[1] == ["@keywords", "dative preposition verb"]
    assert found[-1] == ["rolled", "roll", "@verb @unaccusative"]
    mirage.draw_schemas(sentences, tmp_path / "g.dot")
    assert "was @dative … by: priority 2" in (tmp_path / "g.dot").read_text()


def test_class_words_are_edited_probed_and_folded_as_words(model, sentences):
    state = model.step(model.start(sentences, "the cake was given Emma")).after
    assert str(state) == "#1 was given Emma"
    assert model.probe(state).labels[-4:] == ("#1", "[was @dative]", "Emma", "EOS")
    solution = model.finish(state.edit("#1 rolled"))
    assert solution.output == ("roll", "(", "theme", "=", "*", "cake", ")")
    folded = solution.fold(str, lambda schema, *values: (schema.left_side.text, *values))
    assert folded == ("$1 $2@verb@unaccusative", ("the $1", "cake"), "rolled")
