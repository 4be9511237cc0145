"""The peer of the whole loop: Lark's LALR parser, which runs the same rules with no network.

It is set up for speed. The transformer runs during the parse, so no tree is built, and rules with a
single child are inlined. The lexer only splits at spaces, and looks each word up.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import lark

from benchmarks import languages, workloads
from benchmarks.workloads import Case
from mirage_jax import Grammar

Actions = tuple[str, ...]

_SCAN = """
?start: clause
    | start _AND clause -> both
    | start _AFTER clause -> after
?clause: phrase
    | clause _TWICE -> twice
    | clause _THRICE -> thrice
?phrase: WORD
    | phrase WORD -> directed
    | phrase _OPPOSITE WORD -> opposite
    | phrase _AROUND WORD -> around
"""

_PCFG_SET = """
?start: WORD+ -> words
    | _COPY start
    | _REVERSE start -> reverse
    | _SHIFT start -> shift
    | _ECHO start -> echo
    | _SWAP_FIRST_LAST start -> swap
    | _REPEAT start -> repeat
    | _APPEND start _COMMA start -> append
    | _PREPEND start _COMMA start -> prepend
    | _REMOVE_FIRST start _COMMA start -> second
    | _REMOVE_SECOND start _COMMA start -> first
"""

_COGS = """
?start: clause _STOP
?clause: np VERB -> intransitive
    | np VERB np -> agent_theme
    | np VERB np np -> agent_recipient_theme
    | np VERB np _TO np -> agent_theme_recipient
    | np VERB _TO VERB -> control
    | np VERB _THAT clause -> agent_ccomp
    | np _WAS VERB -> theme
    | np _WAS VERB _BY np -> theme_agent
    | np _WAS VERB _TO np -> theme_recipient
    | np _WAS VERB _TO np _BY np -> theme_recipient_agent
    | np _WAS VERB np -> recipient_theme
    | np _WAS VERB np _BY np -> recipient_theme_agent
?np: noun
    | noun PREPOSITION np -> modified
?noun: WORD
    | _A WORD
    | _THE WORD -> definite
"""


class _Rules(lark.Transformer):
    def __init__(self, grammar: Grammar) -> None:
        self._primitives = dict(grammar.primitives)
        self._unaccusative = {self.WORD(x) for x in grammar.classes.get("unaccusative", ())}

    def WORD(self, word: str) -> Actions:
        return self._primitives.get(word, (word,))

    VERB = PREPOSITION = WORD


class _Scan(_Rules):
    def directed(self, values: list[Actions]) -> Actions:
        return values[1] + values[0]

    def opposite(self, values: list[Actions]) -> Actions:
        return values[1] * 2 + values[0]

    def around(self, values: list[Actions]) -> Actions:
        return (values[1] + values[0]) * 4

    def twice(self, values: list[Actions]) -> Actions:
        return values[0] * 2

    def thrice(self, values: list[Actions]) -> Actions:
        return values[0] * 3

    def both(self, values: list[Actions]) -> Actions:
        return values[0] + values[1]

    def after(self, values: list[Actions]) -> Actions:
        return values[1] + values[0]


class _PcfgSet(_Rules):
    def words(self, values: list[Actions]) -> Actions:
        return sum(values, ())

    append = words

    def reverse(self, values: list[Actions]) -> Actions:
        return values[0][::-1]

    def shift(self, values: list[Actions]) -> Actions:
        return values[0][1:] + values[0][:1]

    def echo(self, values: list[Actions]) -> Actions:
        return values[0] + values[0][-1:]

    def swap(self, values: list[Actions]) -> Actions:
        return values[0][-1:] + values[0][1:-1] + values[0][:1]

    def repeat(self, values: list[Actions]) -> Actions:
        return values[0] * 2

    def prepend(self, values: list[Actions]) -> Actions:
        return values[1] + values[0]

    def first(self, values: list[Actions]) -> Actions:
        return values[0]

    def second(self, values: list[Actions]) -> Actions:
        return values[1]


def _frame(roles: list[str], values: list[Actions]) -> Actions:
    subject, verb, *others = values
    form = (*verb, "(", roles[0], "=", *subject)
    for role, value in zip(roles[1:], others, strict=True):
        form += (",", role, "=", *value)
    return (*form, ")")


class _Cogs(_Rules):
    def __default__(self, name: str, values: list[Actions], meta: object) -> Actions:
        """Most rules are named after their roles."""
        return _frame(name.split("_"), values)

    def intransitive(self, values: list[Actions]) -> Actions:
        return _frame(["theme" if values[1] in self._unaccusative else "agent"], values)

    def control(self, values: list[Actions]) -> Actions:
        return _frame(["agent", "xcomp"], [*values[:2], _frame(["agent"], values[::2])])

    def modified(self, values: list[Actions]) -> Actions:
        return (*values[0], "(", "nmod", ".", *values[1], "=", *values[2], ")")

    def definite(self, values: list[Actions]) -> Actions:
        return ("*", *values[0])


_PARSERS = {"scan": (_SCAN, _Scan), "pcfg_set": (_PCFG_SET, _PcfgSet), "cogs": (_COGS, _Cogs)}


def _terminals(grammar: Grammar) -> Mapping[str, str]:
    """The terminal of each word that is not a plain `WORD`."""
    words = {word for keyword in grammar.lexicon.keywords for word in keyword.modifier.split()}
    found = {word: f"_{word.upper()}" for word in words if word.isidentifier()}
    for name in grammar.settings.keywords:
        found |= dict.fromkeys(grammar.classes[name], name.upper())
    return found | {",": "_COMMA", ".": "_STOP"}


def loop(language: str) -> Case:
    (grammar, pairs), (rules, transformer) = languages.load(language), _PARSERS[language]
    terminals = _terminals(grammar)

    class Words(lark.lexer.Lexer):
        def __init__(self, _: object) -> None:
            pass

        def lex(self, text: Any) -> Iterator[lark.Token]:  # type: ignore[override]
            return (lark.Token(terminals.get(word, "WORD"), word) for word in text.split())

    # Lark calls the transformer only for terminals that have a pattern, though none is used.
    rules += "".join(f'{name}: "{name}"\n' for name in {"WORD", *terminals.values()})
    parser = lark.Lark(rules, parser="lalr", lexer=Words, transformer=transformer(grammar))
    return workloads.answering(pairs, lambda texts: list(map(parser.parse, texts)))
