"""Words: how text is parted into them, which ones a rule may hold, and how a file writes them."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable

from mirage_jax import arguments, files
from mirage_jax.errors import InputError

Words = tuple[str, ...]

ARROW = "->"
ARGUMENT_IN_WORD = re.compile(r"\$[0-9]+(?:\[[-+0-9:]*\])?")
SETTING_VALUES = {
    "split": ("spaces", "punctuation", "characters"),
    "case": ("keep", "ignore"),
    "unknown": ("refuse", "copy", "numbers"),
}
CLASS_NAME = re.compile(r"[^\s@=\[\]]+")

_NUMERAL = re.compile("[0-9]+")


def split_words(text: str | Iterable[str]) -> Words:
    """Splits text at white space, in Unicode's composed form. Letter case is kept."""
    if not isinstance(text, str):
        text = " ".join(text)
    return tuple(unicodedata.normalize("NFC", text).split())


def rule_words(text: str | Iterable[str]) -> Words:
    """Like `split_words`, but refuses a word that could not be read back from a grammar file."""
    words = split_words(text)
    for word in filter(files.NOT_TEXT.search, words):
        raise InputError(f"{word!r} has a control character, which a grammar file cannot hold")
    return words


def as_phrase(text: str) -> str:
    """One or more words of a rule, with single spaces between them."""
    if not isinstance(text, str) or not (words := rule_words(text)):
        raise InputError(f"{text!r} is not a word or a phrase")
    return " ".join(words)


def as_class_name(name: str) -> str:
    """The name of a word class, which must be one that a pattern can hold."""
    if not (isinstance(name, str) and CLASS_NAME.fullmatch(name)):
        raise InputError(f"{name!r:.40} cannot name a class; use one word without @, =, [ and ]")
    return as_phrase(name)


def needs_escape(word: str) -> bool:
    """Whether a grammar file would take the bare word for something else."""
    return word == ARROW or word[0] in "\\$@#"


def escape(phrase: str) -> str:
    """A word or a phrase as a grammar file writes it."""
    # A leading U+FEFF would be dropped as a byte-order mark, and `f($1)` would get a note.
    return " ".join(
        "\\" * bool(needs_escape(w) or w[0] == "\ufeff" or ARGUMENT_IN_WORD.search(w)) + w
        for w in phrase.split()
    )


@arguments.checked
@dataclasses.dataclass(frozen=True)
class Settings:
    """How a grammar reads commands. The first value of each setting is the default.

    Attributes:
      split: "spaces"; "punctuation", which also parts every character that is no letter, digit,
        mark or `_` from its neighbours; or "characters", which parts them all.
      case: "keep" or "ignore".
      unknown: "refuse" a word without a rule, "copy" it to the output, or copy only "numbers".
      keywords: the classes whose words are keywords, and so never arguments.
    """

    split: str = "spaces"
    case: str = "keep"
    unknown: str = "refuse"
    keywords: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, values in SETTING_VALUES.items():
            if (value := getattr(self, name)) not in values:
                raise InputError(f"@{name} takes one of {', '.join(values)}, and not {value!r:.40}")
        names = self.keywords.split() if isinstance(self.keywords, str) else self.keywords
        object.__setattr__(self, "keywords", tuple(sorted(set(map(as_class_name, names)))))

    def copies(self, word: str) -> bool:
        """Whether a word without a rule stands for itself."""
        if self.unknown == "numbers":
            return bool(_NUMERAL.fullmatch(word))
        return self.unknown == "copy"

    def part(self, words: Words) -> Words:
        """Applies the setting `split`.

        >>> Settings(split="punctuation").part(("f(x_1)", "<=2"))
        ('f', '(', 'x_1', ')', '<', '=', '2')
        """
        if self.split == "spaces":
            return words
        return tuple(piece for word in words for piece in _pieces(word, self.split))

    def comparable(self, words: Words) -> Words:
        """Applies the setting `case`."""
        if self.case == "keep":
            return words
        return tuple(unicodedata.normalize("NFC", word.casefold()) for word in words)

    def lines(self) -> list[str]:
        """The settings that differ from the defaults, as a grammar file writes them."""
        chosen = {name: getattr(self, name) for name in SETTING_VALUES}
        lines = [f"@{name} {x}" for name, x in chosen.items() if x != SETTING_VALUES[name][0]]
        return lines + [f"@keywords {escape(' '.join(self.keywords))}"] * bool(self.keywords)


@functools.lru_cache(maxsize=2**12)
def _pieces(word: str, split: str) -> Words:
    # One letter per character: `m` for a mark, `w` for the rest of a word, and `p` otherwise.
    classes = {"M": "m", "L": "w", "N": "w"}
    outline = "".join(
        "w" if c == "_" else classes.get(unicodedata.category(c)[0], "p") for c in word
    )
    pieces = re.finditer("[wm]+|p" if split == "punctuation" else ".m*", outline)
    return tuple(word[piece.start() : piece.end()] for piece in pieces)
