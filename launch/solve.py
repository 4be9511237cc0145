"""Answers commands with the network, under a grammar.

  mirage solve [--grammar=FILE] [--train=FILE] [--trace] ("COMMAND"... | --input=FILE)

Each command gets one line of output, in order. The line of one that fails is empty. With --train,
an answer that the pairs do not decide gets its doubts, on standard error. Without --grammar, the
grammar is induced from those pairs.
"""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

from absl import flags

import mirage_jax as mirage
from mirage_jax import files

from . import common, inputs

if TYPE_CHECKING:
    from mirage_jax.system2.verdict import Verdict

_GRAMMAR = flags.DEFINE_string("grammar", None, "The grammar file.")
_INPUT = flags.DEFINE_string("input", None, "A file with one command a line.")
_CHECKPOINT = flags.DEFINE_string("checkpoint", None, "base (the default), paper, or a directory.")
_CHECK = flags.DEFINE_bool("check", True, "Fail where the network's answer is not the grammar's.")
_TRACE = flags.DEFINE_bool("trace", False, "Show every step.")
_FORMAT = flags.DEFINE_enum("format", "text", ["text", "jsonl"], "How to print.")
_HTML = flags.DEFINE_string("html", None, "Write the derivations and the grammar as a web page.")
_TREE = flags.DEFINE_string("tree", None, "Draw one command's derivation: .svg, .pdf or .png.")
_ABSTAIN = flags.DEFINE_bool("abstain", False, "Fail where the answer is in doubt.")


def _grammar() -> tuple[mirage.Grammar, "Verdict | None"]:
    if not (_GRAMMAR.value or inputs.TRAIN.value):
        raise mirage.InputError("give --grammar=FILE, --train=FILE, or both")
    given = inputs.read_given_grammar(_GRAMMAR.value) if _GRAMMAR.value else None
    if given and not inputs.TRAIN.value:
        if _ABSTAIN.value:
            raise mirage.InputError("--abstain needs the pairs that decide an answer, as --train")
        return given, None
    verdict = inputs.verdict_on(inputs.TRAIN.read(), str(inputs.TRAIN.value), given)
    return verdict.grammar, verdict


def _json(solution: mirage.Solution, doubts: list[str] | None) -> str:
    line: dict[str, Any] = {key: getattr(solution, key) for key in ("command", "output", "error")}
    if doubts is not None:
        line["doubts"] = doubts
    if _TRACE.value:
        from mirage_jax.views import text

        line["trace"] = [
            {
                "state": str(step.after),
                "confidence": step.confidence,
                "bindings": [
                    {"name": x.name, "value": x.phrase, "schema": text.rule(x)}
                    | ({"gives": text.result(x)} if step.after.grammar.format_version > 2 else {})
                    for x in step.bindings
                ],
            }
            for step in solution.trace
        ]
    return json.dumps(line, ensure_ascii=False)


def _line(solution: mirage.Solution, doubts: list[str] | None) -> str:
    if _FORMAT.value == "jsonl":
        return _json(solution, doubts)
    return str(solution) if _TRACE.value else " ".join(solution.output or ())


def main(arguments: list[str]) -> int:
    if bool(arguments) == bool(_INPUT.value):
        raise mirage.InputError("give either commands, each in quotes, or --input=FILE")
    sources = [_GRAMMAR.value, *inputs.TRAIN.paths, inputs.START_FROM.value, _INPUT.value]
    common.check_outputs([_HTML.value, _TREE.value], sources)
    commands = inputs.read_commands(_INPUT.value) if _INPUT.value else [*enumerate(arguments, 1)]
    if _TREE.value:
        from mirage_jax.views import canvas

        canvas.file_format(_TREE.value, canvas.PICTURES)
        if len(commands) != 1:
            raise mirage.InputError("--tree draws one command; --html takes any number")
    grammar, verdict = _grammar()
    texts = [command for _, command in commands]
    if verdict:
        inputs.describe(verdict, texts)
    common.start_jax()
    model = mirage.load(_CHECKPOINT.value)
    solutions = model.solve_lazily(grammar, texts, check=_CHECK.value)

    failed, sections = False, []  # No solution is kept, since an answer may be huge.
    if _HTML.value:
        from mirage_jax.views import html

        sections = [html.verdict_section(verdict, texts)] if verdict else []
    with common.printing(files_follow=bool(_HTML.value or _TREE.value)) as show:
        for (number, command), solution in zip(commands, solutions, strict=True):
            where = f"{_INPUT.value}:{number}" if _INPUT.value else f"command {number}"
            doubts = ([] if solution.error else verdict.doubts(command)) if verdict else None
            if doubts and _ABSTAIN.value:
                solution = dataclasses.replace(solution, output=None, error=inputs.ABSTAINED)
            show(_line(solution, doubts))
            if solution.error:
                common.log.error("%s: '%.80s': %s", where, solution.command, solution.error)
                failed = True
            for doubt in doubts if doubts and _FORMAT.value == "text" else ():
                common.log.warning("%s: '%.80s': in doubt: %s", where, solution.command, doubt)
            if _HTML.value:
                sections.append(html.section(solution, doubts or ()))
            if _TREE.value and solution.state:
                mirage.draw_derivation(solution, _TREE.value)
        if _HTML.value:
            files.write_atomically(_HTML.value, html.page(grammar, sections, verdict))
    return int(failed)


if __name__ == "__main__":
    common.run(main, __doc__)
