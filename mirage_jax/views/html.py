"""Grammars and solutions as HTML, for notebooks and for a page that needs nothing else."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.trace import Solution
from mirage_jax.views import text

if TYPE_CHECKING:
    from mirage_jax.system2.verdict import Verdict
    from mirage_jax.system2.verdict.misses import Miss

# Browsers stop nesting at a few hundred elements, and nobody reads a tree that deep.
_DEEPEST_TREE = 40
_MOST_ACTIONS_SHOWN = 500

_STYLE = """<style>
.mirage { font: 14px/1.45 system-ui, sans-serif; margin: 1em 0 2em; overflow-x: auto }
.mirage code, .mirage td { font-family: ui-monospace, monospace }
.mirage table { border-collapse: collapse; margin: 1em 0 }
.mirage th, .mirage td { padding: .15em 2em .15em 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid #8884 }
.mirage .error { color: #d33 }
.mirage ul { display: flex; list-style: none; margin: 0; padding: 14px 0 0; position: relative;
  width: max-content }
.mirage li { display: flex; flex-direction: column; align-items: center; position: relative;
  padding: 14px 5px 0; margin: 0 }
.mirage > ul, .mirage > ul > li { padding-top: 0 }
.mirage li li::before, .mirage li li::after, .mirage li ul::before {
  content: ""; position: absolute; top: 0; height: 14px; width: 50%; border: solid #888 }
.mirage li li::before { left: 0; border-width: 1px 1px 0 0; box-sizing: border-box }
.mirage li li::after { left: 50%; border-width: 1px 0 0 0 }
.mirage li li:first-child::before, .mirage li li:last-child::after { border-top-width: 0 }
.mirage li ul::before { left: calc(50% - 1px); border-width: 0 0 0 1px }
.mirage .node { padding: .25em .6em; border-radius: 6px; text-align: center; max-width: 22em;
  background: #f0a03038; overflow-wrap: anywhere }
.mirage .leaf { background: #4090e038 }
.mirage small { display: block; opacity: .75 }
</style>"""


def escape(words: str) -> str:
    return html.escape(text.visible(words))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(header, 'th')}{''.join(row(cells, 'td') for cells in rows)}</table>"


def _box(body: str) -> str:
    # The last two classes keep a notebook from reading `$1 and $2` as mathematics.
    return f'<div class="mirage tex2jax_ignore mathjax_ignore">{body}</div>'


def _tree(item: Atom, depth: int = 0) -> str:
    note = f"<small>{escape(text.preview(item))}</small>"
    if item.schema is None:
        return f'<li><div class="node leaf"><b>{escape(item.name)}</b>{note}</div></li>'
    title = f"<b>{escape(text.keywords(item.schema)) or '<i>join</i>'}</b> {escape(item.name)}"
    below = "".join(_tree(x, depth + 1) for x in item.arguments) if depth < _DEEPEST_TREE else ""
    children = f"<ul>{below}</ul>" if below else "<small>continued in the steps below</small>"
    return f'<li><div class="node">{title}{note}</div>{children}</li>'


def _level(schema: Schema) -> tuple[str, str]:
    if schema.closed:
        return "closed", ""
    return str(schema.priority), "right" if schema.groups_right else "left"


def _grammar_tables(grammar: Grammar) -> str:
    primitives = [(word, " ".join(a) or "(no action)") for word, a in grammar.primitives.items()]
    schemas = [(*_level(s), s.pattern.text, s.template.text) for s in grammar.schemas]
    settings = [line.split() for line in grammar.settings.lines()]
    return (
        (_table(("Setting", "Value"), settings) if settings else "")
        + _table(("Primitive", "Actions"), primitives)
        + _table(("Priority", "Grouping", "Pattern", "Template"), schemas)
    )


def _shortened(actions: Sequence[str]) -> str:
    more = len(actions) - _MOST_ACTIONS_SHOWN
    return " ".join(actions[:_MOST_ACTIONS_SHOWN]) + f" and {more:,} more" * (more > 0)


def section(solution: Solution) -> str:
    """A solution's part of a `page`. It is small even where the answer is huge."""
    body = f"<h3>{escape(solution.command)}</h3>"
    if solution.output is None:
        body += f'<p class="error">Failed: {escape(str(solution.error))}</p>'
    else:
        body += f"<p>Output: <code>{escape(_shortened(solution.output))}</code></p>"
    if solution.state:
        body += f"<ul>{''.join(map(_tree, solution.state.atoms))}</ul>"
    rows = []
    for number, step in enumerate(solution.trace, 1):
        lead = (str(number), f"{step.confidence:.4f}", str(step.after))
        for atom in step.bindings:
            rows.append((*lead, f"{atom.name} = {atom.phrase}", text.rule(atom)))
            lead = ("", "", "")
    header = ("Step", "Confidence", "New state", "Added to the memory", "Schema")
    return _box(body + (_table(header, rows) if rows else ""))


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _warning(line: str) -> str:
    """A warning has no word of the user's, so its backticks can only mark a setting's name."""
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


def verdict_section(verdict: "Verdict") -> str:
    """A verdict's part of a `page`. Each full list of misses is folded away."""
    body = "<h3>Verdict</h3>" + "".join(map(_warning, verdict.warnings))
    body += _paragraphs([*verdict.summary(), *verdict.open_questions()])
    for group in verdict.miss_groups:
        body += _paragraphs([group.heading]) + _misses(verdict.misses(group.examples))
        if len(group.examples) < len(group.pairs):
            everything = _misses(verdict.misses(group.pairs))
            summary = f"<summary>Show all {len(group.pairs):,} of them</summary>"
            body += f"<details>{summary}{everything}</details>"
    return _box(body)


def grammar_html(grammar: Grammar) -> str:
    """A grammar as tables."""
    return _STYLE + _box(_grammar_tables(grammar))


def solution_html(solution: Solution) -> str:
    """A solution as its derivation tree, above its steps."""
    return _STYLE + section(solution)


def page(grammar: Grammar, sections: Iterable[str] = ()) -> str:
    """A self-contained page, without scripts: each `section`, and then the grammar."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"><title>Mirage</title>'
        f'{_STYLE}</head><body style="margin: 2em; font-family: system-ui, sans-serif">\n'
        + "\n".join([*sections, _box(f"<h3>Grammar</h3>{_grammar_tables(grammar)}")])
        + "</body></html>\n"
    )
