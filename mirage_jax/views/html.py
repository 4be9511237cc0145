"""Grammars and solutions as HTML, for notebooks and for a page that needs nothing else."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mirage_jax.grammar import printing
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.trace import Solution
from mirage_jax.views import grids, nodes, text

if TYPE_CHECKING:
    from mirage_jax.system2.verdict import Verdict
    from mirage_jax.system2.verdict.misses import Miss

# Browsers stop nesting at a few hundred elements, and nobody reads a tree that deep.
_DEEPEST_TREE = 40
_MOST_ACTIONS_SHOWN = 500
_MOST_ROWS_SHOWN = 30
_MOST_QUESTIONS_SHOWN = 5
_MOST_ALTERNATIVES_SHOWN = 5
_LONGEST_EXAMPLE = 16  # In words, and in actions.
_STEP_COLUMNS = (
    "Step",
    "Network's probability for this step",
    "New state",
    "Added to the memory",
    "Schema",
    "Gives",
)

_STYLE = """<style>
.mirage { font: 14px/1.45 system-ui, sans-serif; margin: 1em 0 2em; overflow-x: auto }
.mirage code, .mirage td { font-family: ui-monospace, monospace }
.mirage table { border-collapse: collapse; margin: 1em 0 }
.mirage th, .mirage td { padding: .15em 2em .15em 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid #8884 }
.mirage .error { color: #d33 }
.mirage .doubt { border-left: 3px solid #e90; padding-left: .6em }
.mirage summary { cursor: pointer; margin: .5em 0 }
.mirage ul { display: flex; list-style: none; margin: 0; padding: 14px 0 0; position: relative;
  width: max-content }
.mirage li { display: flex; flex-direction: column; align-items: center; position: relative;
  padding: 14px 5px 0; margin: 0 }
.mirage > ul { max-width: 100%; overflow-x: auto; padding: 0 0 .5em }
.mirage > ul > li { flex: none; padding-top: 0 }
.mirage li li::before, .mirage li li::after, .mirage li ul::before {
  content: ""; position: absolute; top: 0; height: 14px; width: 50%; border: solid #888 }
.mirage li li::before { left: 0; border-width: 1px 1px 0 0; box-sizing: border-box }
.mirage li li::after { left: 50%; border-width: 1px 0 0 0 }
.mirage li li:first-child::before, .mirage li li:last-child::after { border-top-width: 0 }
.mirage li ul::before { left: calc(50% - 1px); border-width: 0 0 0 1px }
.mirage .node { padding: .25em .6em; border-radius: 6px; text-align: center; max-width: 22em;
  background: #8882; overflow-wrap: anywhere }
.mirage .primitive { background: #4090e038 }
.mirage .keyword { background: #f0a03038 }
.mirage small { display: block; opacity: .75 }
</style>"""


def escape(words: str) -> str:
    """Makes a user's words safe to stand as text on a page."""
    return html.escape(text.visible(words))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"


def _box(body: str) -> str:
    # The last two classes keep a notebook from reading `$1 and $2` as mathematics.
    return f'<div class="mirage tex2jax_ignore mathjax_ignore">{body}</div>'


def _tree(node: nodes.Node, depth: int = 0) -> str:
    label = f"{escape(node.name)} = " * bool(node.name) + f"<b>{escape(node.label)}</b>"
    box = f'<div class="node {node.kind}">{label}<small>{escape(node.note)}</small></div>'
    if not node.result:
        return f"<li>{box}</li>"
    if depth == _DEEPEST_TREE:
        return f"<li>{box}<small>continued in the steps below</small></li>"
    return f"<li>{box}<ul>{''.join(_tree(x, depth + 1) for x in node.children())}</ul></li>"


def _level(schema: Schema) -> tuple[str, str]:
    if schema.closed:
        return "last" if schema.is_whole else "closed", ""
    return str(schema.priority), "right" if schema.groups_right else "left"


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>{body}</details>"


def _list(header: Sequence[str], rows: Sequence[Sequence[str]], noun: str) -> str:
    """A table of rules. A long one is folded away."""
    table = _table(header, rows) if rows else ""
    is_long = len(rows) > _MOST_ROWS_SHOWN
    return _folded(f"Show all {len(rows):,} {noun}", table) if is_long else table


def _support(verdict: "Verdict | None", rule: str | Schema) -> tuple[str, ...]:
    """The training pairs that a rule helps to explain, and the shortest of them."""
    if not verdict:
        return ()
    count, pair = verdict.support.behind(rule)
    sides = (text.shortened(side, _LONGEST_EXAMPLE) for side in pair or ())
    return f"{count:,}", " -> ".join(sides)


def _grammar_tables(grammar: Grammar, verdict: "Verdict | None" = None) -> str:
    support = ("Pairs", "Example") if verdict else ()
    settings = [line.split(maxsplit=1) for line in grammar.settings.lines()]
    body = _table(("Setting", "Value"), settings) if settings else ""

    def row(s: Schema) -> tuple[str, ...]:
        return *_level(s), s.left_side.text, printing.right_side(s), *_support(verdict, s)

    header, tables = ("Priority", "Grouping", "Pattern", "Template", *support), grids.grids(grammar)
    in_grid = {case for grid in tables for case in grid.cases}
    body += _list(header, [row(s) for s in grammar.schemas if s not in in_grid], "schemas")
    for grid in tables:
        body += _table(grid.header, grid.rows)
        if verdict:
            body += _folded("Show the pairs behind each cell", _table(header, map(row, grid.cases)))

    marks = printing.classes_by_word(grammar.classes, grammar.settings)
    primitives = [
        (
            word,
            " ".join(grammar.primitives[word]) or "(no action)",
            *[marks.get(word, "")] * bool(marks),
            *_support(verdict, word),
        )
        for word in sorted(grammar.primitives, key=lambda word: marks.get(word, ""))
    ]
    header = ("Primitive", "Actions", *["Classes"] * bool(marks), *support)
    return body + _list(header, primitives, "primitives")


def _shortened(actions: Sequence[str]) -> str:
    return text.shortened(actions, _MOST_ACTIONS_SHOWN)


def _probabilities(solution: Solution) -> str:
    """The probability of a learned grammar's answer, and its likeliest alternatives."""
    if solution.probability is None:
        return ""
    others = solution.alternatives[:_MOST_ALTERNATIVES_SHOWN]
    rows = [(_shortened(output), f"{probability:.3f}") for output, probability in others]
    table = _table(("Alternative", "Probability"), rows) if rows else ""
    return f"<p>Probability: {solution.probability:.3f}</p>{table}"


def section(solution: Solution, doubts: Iterable[str] = ()) -> str:
    """A solution's part of a `page`. It is small even where the answer is huge.

    `doubts` are for a solution whose answer was withheld, and so has none of its own.
    """
    body = f"<h3>{escape(solution.command)}</h3>"
    if solution.output is None:
        body += f'<p class="error">Failed: {escape(str(solution.error))}</p>'
    else:
        body += f"<p>Output: <code>{escape(_shortened(solution.output))}</code></p>"
        body += _probabilities(solution)
    for doubt in solution.doubts or doubts:
        body += f'<p class="doubt">In doubt: {escape(doubt)}</p>'
    if solution.state:
        body += f"<ul>{''.join(map(_tree, nodes.roots(solution)))}</ul>"
    rows = []
    for number, step in enumerate(solution.trace, 1):
        lead = (str(number), f"{step.confidence:.4f}", str(step.after))
        for atom in step.bindings:
            rows.append((*lead, f"{atom.name} = {atom.phrase}", text.rule(atom), text.result(atom)))
            lead = ("", "", "")
    if whole := solution.whole:
        rows.append(("whole command", "", "", whole.phrase, text.rule(whole), text.result(whole)))
    return _box(body + (_table(_STEP_COLUMNS, rows) if rows else ""))


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _warning(line: str) -> str:
    """A warning as a paragraph, in which a word between backticks is set as code."""
    marked = re.sub(r"`(\w+)`", r"<code>\1</code>", escape(line))
    return f'<p class="error">{marked}</p>'


def _misses(misses: Iterable["Miss"]) -> str:
    rows = (
        (
            str(pair.line),
            " ".join(pair.command),
            _shortened(pair.actions),
            error or _shortened(output or ()),
        )
        for pair, output, error in misses
    )
    return _table(("Line", "Command", "Expected", "Got"), rows)


def verdict_section(verdict: "Verdict", commands: Iterable[str] = ()) -> str:
    """A verdict's part of a `page`. The questions that matter to `commands` come first."""
    body = "<h3>Verdict</h3>" + "".join(map(_warning, verdict.warnings))
    questions = verdict.open_questions(commands, most=None)
    body += _paragraphs([*verdict.summary(), *questions[:_MOST_QUESTIONS_SHOWN]])
    if more := questions[_MOST_QUESTIONS_SHOWN:]:
        body += _folded(f"Show {len(more):,} more that no pair decides", _paragraphs(more))
    for group in verdict.miss_groups:
        body += _paragraphs([group.heading]) + _misses(verdict.misses(group.examples))
        if len(group.examples) < len(group.pairs):
            everything = _misses(verdict.misses(group.pairs))
            body += _folded(f"Show all {len(group.pairs):,} of them", everything)
    return _box(body)


def grammar_html(grammar: Grammar) -> str:
    """A grammar as tables."""
    return _STYLE + _box(_grammar_tables(grammar))


def solution_html(solution: Solution) -> str:
    """A solution as its derivation tree, above its steps."""
    return _STYLE + section(solution)


def page(grammar: Grammar, sections: Iterable[str] = (), verdict: "Verdict | None" = None) -> str:
    """A self-contained page, without scripts: each `section`, and then the grammar.

    With the grammar's `verdict`, each rule has the number of its pairs, and an example.
    """
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><title>Mirage</title>'
        f'{_STYLE}</head><body style="margin: 2em; font-family: system-ui, sans-serif">\n'
        + "\n".join([*sections, _box(f"<h3>Grammar</h3>{_grammar_tables(grammar, verdict)}")])
        + "</body></html>\n"
    )
