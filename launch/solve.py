"""Answers commands with the network, under a grammar.

  mirage solve [--grammar=FILE] [--train=FILE] [--trace] ("COMMAND"... | --input=FILE)

Each command, and each line of --input, gets one line of output. It is empty for a blank line and
for a command that fails. Put -- before commands that start with a dash. Under a learned
grammar, an answer that its pairs do not decide gets its doubts, on standard error, and
--format=jsonl gives each answer's probability. Without --grammar, the grammar is induced from the
pairs of --train.
"""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

from absl import flags

import mirage_jax as mirage
from mirage_jax import files

from . import common, inputs, reading

if TYPE_CHECKING:
    from mirage_jax.system2.verdict import Verdict

_GRAMMAR = flags.DEFINE_string("grammar", None, "The grammar file.")
_INPUT = flags.DEFINE_string("input", None, "A file with one command a line.")
_CHECKPOINT = flags.DEFINE_string("checkpoint", None, inputs.CHECKPOINT_HELP)
_CHECK = flags.DEFINE_bool("check", True, "Fail where the network's answer is not the grammar's.")
_TRACE = flags.DEFINE_bool("trace", False, "Show every step.")
_FORMAT = flags.DEFINE_enum("format", "text", ["text", "jsonl"], "How to print.")
_HTML = common.output_flag("html", "Write the derivations and the grammar as a web page.")
_TREE = common.output_flag("tree", "Draw one command's derivation: .svg, .pdf or .png.")
_ABSTAIN = flags.DEFINE_bool("abstain", False, "Fail where the answer is in doubt.")

_BLANK_JSON = json.dumps({"command": "", "output": None, "error": None})


def _grammar() -> tuple[mirage.Grammar, "Verdict | None"]:
    if not (_GRAMMAR.value or reading.TRAIN.value):
        raise mirage.InputError("give --grammar=FILE, --train=FILE, or both")
    given = inputs.read_given_grammar(_GRAMMAR.value) if _GRAMMAR.value else None
    if given and not reading.TRAIN.value:
        if _ABSTAIN.value:
            inputs.check_evidence(given)
        return given, None
    verdict = inputs.verdict_on(reading.TRAIN.read(), str(reading.TRAIN.value), given)
    return verdict.grammar, verdict


def _weights(solution: mirage.Solution) -> dict[str, Any]:
    """What a learned grammar adds to a line of JSON."""
    others = [alternative._asdict() for alternative in solution.alternatives]
    return {"doubts": solution.doubts, "probability": solution.probability, "alternatives": others}


def _json(solution: mirage.Solution, weights: dict[str, Any]) -> str:
    line: dict[str, Any] = {key: getattr(solution, key) for key in ("command", "output", "error")}
    line |= weights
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
        if whole := solution.whole:
            line["whole_command"] = {"schema": text.rule(whole), "gives": text.result(whole)}
    return json.dumps(line, ensure_ascii=False)


def _line(solution: mirage.Solution, weights: dict[str, Any]) -> str:
    if _FORMAT.value == "jsonl":
        return _json(solution, weights)
    return str(solution) if _TRACE.value else " ".join(solution.output or ())


def main(arguments: list[str]) -> int:
    if bool(arguments) == bool(_INPUT.value):
        raise mirage.InputError("give either commands, each in quotes, or --input=FILE")
    lines = reading.read_lines(_INPUT.value) if _INPUT.value else arguments
    commands = arguments or list(filter(None, lines))
    if _TREE.value:
        from mirage_jax.views import canvas

        canvas.file_format(_TREE.value, canvas.PICTURES)
        if len(commands) != 1:
            raise mirage.InputError("--tree draws one command; --html takes any number")
    grammar, verdict = _grammar()
    if verdict:
        inputs.describe(verdict, commands)
    common.start_jax()
    model = inputs.load_model(_CHECKPOINT.value)
    solutions = model.solve_lazily(grammar, commands, check=_CHECK.value)

    failed, sections = False, []  # No solution is kept, since an answer may be huge.
    if _HTML.value:
        from mirage_jax.views import html

        sections = [html.verdict_section(verdict, commands)] if verdict else []
    with common.printing(files_follow=bool(_HTML.value or _TREE.value)) as show:
        for number, command in enumerate(lines, 1):
            if not (command or arguments):
                show(_BLANK_JSON if _FORMAT.value == "jsonl" else "")
                continue
            solution = next(solutions)
            where = f"{_INPUT.value}:{number}" if _INPUT.value else f"command {number}"
            weights = _weights(solution) if grammar.evidence else {}
            if (doubts := weights.get("doubts", ())) and _ABSTAIN.value:
                solution = dataclasses.replace(solution, output=None, error=inputs.ABSTAINED)
            show(_line(solution, weights))
            if solution.error:
                common.log.error("%s: '%.80s': %s", where, solution.command, solution.error)
                failed = True
            for doubt in doubts if _FORMAT.value == "text" else ():
                common.log.warning("%s: '%.80s': in doubt: %s", where, solution.command, doubt)
            if _HTML.value:
                sections.append(html.section(solution, doubts))
            if _TREE.value and solution.state:
                mirage.draw_derivation(solution, _TREE.value)
        if _HTML.value:
            files.write_atomically(_HTML.value, html.page(grammar, sections, verdict))
    return int(failed)


if __name__ == "__main__":
    common.run(main, __doc__)
