"""Induces a grammar from example pairs, and says what it explains and what it had to guess.

mirage induce --train=FILE [--output=FILE] [--extractor=miner|cscg] [--start_from=GRAMMAR]
mirage induce --train=NEW_PAIRS --revise=GRAMMAR [--output=FILE]
mirage induce --train=FILE --suggest=N [--pool=FILE]
"""

import sys

from absl import flags

import mirage_jax as mirage
from mirage_jax import files
from mirage_jax.grammar.text import file_text
from mirage_jax.system2.verdict import Verdict, suggestions
from mirage_jax.views import canvas, html

from . import common, inputs, reading

_OUTPUT = common.output_flag("output", "Save the grammar here, in place of printing it.")
_GRAPH = common.output_flag("graph", "Draw the schemas: .svg, .pdf, .png or .dot file.")
_TRANSITIONS = common.output_flag("transitions", "Likewise, draw the CSCG's learned graph.")
_HTML = common.output_flag("html", "Write the verdict and the grammar as a web page.")
_SUGGEST = flags.DEFINE_integer("suggest", None, "Print up to N commands to label.", lower_bound=1)
_POOL = flags.DEFINE_string("pool", None, "Commands for --suggest to choose from, one a line.")


def _draw(verdict: Verdict) -> None:
    grammar, pairs = verdict.grammar, verdict.pairs
    if _HTML.value:
        files.write_atomically(
            _HTML.value, html.page(grammar, [html.verdict_section(verdict)], verdict)
        )
    if _GRAPH.value:
        mirage.draw_schemas(grammar, _GRAPH.value)
    if _TRANSITIONS.value:
        mirage.draw_transitions(
            mirage.CSCG(inputs.SEED.value).transitions(pairs), _TRANSITIONS.value
        )


def _printed(grammar: mirage.Grammar) -> str:
    """A reader gets the rules alone. As with --output, a file gets their evidence too."""
    is_file = sys.stdout and sys.stdout.seekable() and not sys.stdout.isatty()
    return file_text(grammar) if is_file else str(grammar)


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    if not reading.TRAIN.value:
        raise mirage.InputError("give the example pairs as --train=FILE")
    if _POOL.value and not _SUGGEST.value:
        raise mirage.InputError("--pool goes with --suggest=N")
    pictures = [_GRAPH.value, _TRANSITIONS.value]
    for path in filter(None, pictures):
        canvas.file_format(path)
    if _TRANSITIONS.value:
        common.check_devices()
    pairs = reading.TRAIN.read()
    pool = list(filter(None, reading.read_lines(_POOL.value))) if _POOL.value else None

    # More labels are the cure for a poor fit, so that must not stop the suggestions.
    only_suggest = _SUGGEST.value and not _OUTPUT.value
    verdict = inputs.induce(pairs, reading.TRAIN.value, must_fit=not only_suggest)
    grammar = verdict.grammar
    if _OUTPUT.value:
        mirage.write_grammar(grammar, _OUTPUT.value)
    with common.printing(files_follow=any([_HTML.value, *pictures])) as show:
        if _SUGGEST.value:
            count, seed = _SUGGEST.value, inputs.SEED.value
            if commands := suggestions.for_grammar(grammar, pairs, count, pool, seed):
                show("\n".join(commands))
            else:
                common.log.info("No command was found whose answer would settle anything.")
        elif not _OUTPUT.value:
            show(_printed(grammar).removesuffix("\n"))
        inputs.describe(verdict)
        _draw(verdict)


if __name__ == "__main__":
    common.run(main, __doc__)
