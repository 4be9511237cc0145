"""Induces a grammar from example pairs, and says what it explains and what it had to guess.

mirage induce --train=FILE [--output=FILE] [--extractor=miner|cscg] [--graph=FILE]
mirage induce --train=FILE --suggest=N [--pool=FILE]
"""

from absl import flags

import mirage_jax as mirage
from mirage_jax import files
from mirage_jax.system2 import ambiguity
from mirage_jax.views import canvas, html

from . import common, inputs

_OUTPUT = flags.DEFINE_string("output", None, "Save the grammar here, in place of printing it.")
_GRAPH = flags.DEFINE_string("graph", None, "Draw the schemas: a .svg, .png or .dot file.")
_TRANSITIONS = flags.DEFINE_string("transitions", None, "Likewise, draw the CSCG's learned graph.")
_HTML = flags.DEFINE_string("html", None, "Write the grammar as a web page.")
_SUGGEST = flags.DEFINE_integer("suggest", None, "Print up to N commands to label.", lower_bound=1)
_POOL = flags.DEFINE_string("pool", None, "Commands for --suggest to choose from, one a line.")

_MOST_OPEN = 8


def _describe(grammar: mirage.Grammar, pairs: list[mirage.Pair]) -> None:
    fit = mirage.check(grammar, pairs)
    common.log.info("The grammar explains %s.", fit)
    for pair in fit.unexplained:
        common.log.info("%s:%d: not explained: %.200s", inputs.TRAIN.value, pair.line, pair)
    questions = mirage.open_priorities(grammar, pairs)
    for question in questions[:_MOST_OPEN]:
        common.log.info("Open: no pair decides %s.", question)
    if len(questions) > _MOST_OPEN:
        common.log.info("Open: %d more priorities.", len(questions) - _MOST_OPEN)
    if words := ambiguity.thin_evidence(grammar, pairs):
        common.log.info("Open: only one pair shows %.200s.", ", ".join(map(repr, words)))


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    if not inputs.TRAIN.value:
        raise mirage.InputError("give the example pairs as --train=FILE")
    if _POOL.value and not _SUGGEST.value:
        raise mirage.InputError("--pool goes with --suggest=N")
    pictures = [_GRAPH.value, _TRANSITIONS.value]
    common.check_outputs([_OUTPUT.value, _HTML.value, *pictures], [inputs.TRAIN.value, _POOL.value])
    for path in filter(None, pictures):
        canvas.file_format(path)
    pairs = inputs.read_pairs(inputs.TRAIN.value)
    pool = [command for _, command in mirage.read_commands(_POOL.value)] if _POOL.value else None

    # More labels are the cure for a poor fit, so that must not stop the suggestions.
    only_suggest = _SUGGEST.value and not _OUTPUT.value
    grammar = inputs.induce(pairs, inputs.TRAIN.value, must_fit=not only_suggest)
    if _OUTPUT.value:
        mirage.write_grammar(grammar, _OUTPUT.value)
    if _SUGGEST.value:
        seed = inputs.SEED.value
        commands = mirage.suggest(pairs, _SUGGEST.value, pool, grammar=grammar, seed=seed)
        print(*commands, sep="\n", end="\n" if commands else "")
        if not commands:
            common.log.info("No command was found whose answer would settle anything.")
    elif not _OUTPUT.value:
        print(grammar, end="", flush=True)
    _describe(grammar, pairs)
    if _HTML.value:
        files.write_atomically(_HTML.value, html.page(grammar))
    if _GRAPH.value:
        mirage.draw_schemas(grammar, _GRAPH.value)
    if _TRANSITIONS.value:
        mirage.draw_transitions(
            mirage.CSCG(inputs.SEED.value).transitions(pairs), _TRANSITIONS.value
        )


if __name__ == "__main__":
    common.run(main, __doc__)
