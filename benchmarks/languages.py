"""The languages on which the whole loop is timed: each with its grammar and its test pairs."""

import collections
import functools
import os
from collections.abc import Sequence
from pathlib import Path

import mirage_jax as mirage
from mirage_jax.data import scan

ROOT = Path(__file__).parents[1]
GRAMMARS = ROOT / "tests/grammars"
DATA = Path(os.environ.get("MIRAGE_TEST_DATA", ROOT.parent / "shared/data"))

AVAILABLE = ("scan", *(name for name in ("pcfg_set", "cogs") if (DATA / name).is_dir()))

_MOST_COMMANDS = 3000  # Of a language whose commands share little, and so take long.

_COGS_RULES = """# mirage grammar 3
@keywords verb preposition
@4        a $1                          -> $1
@4        A $1                          -> $1
@4        the $1                        -> * $1
@4        The $1                        -> * $1
@3:right  $1 $2@preposition $3          -> $1 ( nmod . $2 = $3 )
@2        $1 $2@verb                    -> $2 ( agent = $1 )
@2        $1 $2@verb@unaccusative       -> $2 ( theme = $1 )
@2        $1 $2@verb $3                 -> $2 ( agent = $1 , theme = $3 )
@2        $1 $2@verb $3 $4              -> $2 ( agent = $1 , recipient = $3 , theme = $4 )
@2        $1 $2@verb $3 to $4           -> $2 ( agent = $1 , theme = $3 , recipient = $4 )
@2        $1 $2@verb to $3@verb         -> $2 ( agent = $1 , xcomp = $3 ( agent = $1 ) )
@2        $1 was $2@verb                -> $2 ( theme = $1 )
@2        $1 was $2@verb by $3          -> $2 ( theme = $1 , agent = $3 )
@2        $1 was $2@verb to $3          -> $2 ( theme = $1 , recipient = $3 )
@2        $1 was $2@verb to $3 by $4    -> $2 ( theme = $1 , recipient = $3 , agent = $4 )
@2        $1 was $2@verb $3             -> $2 ( recipient = $1 , theme = $3 )
@2        $1 was $2@verb $3 by $4       -> $2 ( recipient = $1 , theme = $3 , agent = $4 )
@1:right  $1 $2@verb that $3            -> $2 ( agent = $1 , ccomp = $3 )
@0        $1 .                          -> $1
in -> in @preposition
on -> on @preposition
beside -> beside @preposition
"""


def _cogs_words(pairs: Sequence[mirage.Pair]) -> list[str]:
    """A line for each noun and verb. A word's action is the rarest that always comes with it."""
    counts = collections.Counter(action for pair in pairs for action in set(pair.actions))
    always: dict[str, set[str]] = {}
    verbs, unaccusative = set[str](), set[str]()
    for command, actions in ((pair.command, pair.actions) for pair in pairs):
        for word in set(command).difference(_COGS_RULES.split()):
            always.setdefault(word, set(actions)).intersection_update(actions)
        calls = zip(actions, actions[1:], actions[2:], strict=False)
        verbs.update(action for action, mark, role in calls if mark == "(" and role != "nmod")
        if "was" not in command and "agent" not in actions:
            unaccusative.add(actions[0])
    lines = []
    for word, found in always.items():
        action = word if word in found else min(sorted(found), key=counts.__getitem__)
        classes = " @verb" * (action in verbs) + " @unaccusative" * (action in unaccusative)
        lines.append(f"{word} -> {action}{classes}")
    return lines


@functools.cache
def load(name: str) -> tuple[mirage.Grammar, Sequence[mirage.Pair]]:
    """No grammar here is induced. The words of COGS are read off all its sentences, tests too."""
    if name == "cogs":
        split = mirage.load_split("cogs", DATA)
        sentences = [pair for pair in (*split.train, *split.test) if len(pair.command) > 1]
        grammar = mirage.parse_grammar(_COGS_RULES + "\n".join(_cogs_words(sentences)))
        return grammar, split.test[:_MOST_COMMANDS]
    grammar = mirage.read_grammar(GRAMMARS / f"{name}.grammar")
    if name == "scan":
        return grammar, scan.all_pairs()
    commands, targets = (DATA / f"pcfg_set/pcfgset/test.{side}.gz" for side in ("src", "tgt"))
    return grammar, mirage.read_pairs(commands, targets=targets)[:_MOST_COMMANDS]
