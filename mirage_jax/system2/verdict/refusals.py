"""Why no grammar was found. Some data shows by its form that more time would not help."""

import collections
import difflib
from collections.abc import Callable, Sequence

from mirage_jax.data import cogs
from mirage_jax.data.pairs import Pair, look_swapped
from mirage_jax.system2.search.examples import spread

_LOOKED_AT = 300
_STEM = 3  # Letters that a word shares with another form of itself.

SWAPPED = (
    "The columns may be swapped: many commands have several outputs, but hardly any output has "
    "several commands"
)
ONE_TOKEN = (
    "Each output is one token, few of them occur twice, and no rule was found for their parts. A "
    "rule can glue actions and text together, but it cannot pad, shorten or respell them"
)
LETTERS = (
    "The outputs depend on the letters of words, as many endings do. A rule can glue an ending to "
    "an action, but it cannot change the action's spelling, or choose by the letters nearby"
)
NO_RULE = (
    "No rule was found for the other pairs. Mirage learns languages in which a word or a phrase "
    "stands for fixed actions or for itself, and a pattern of keywords rearranges, repeats, "
    "slices or glues the outputs of its parts, looks them up in a table, or does arithmetic on them"
)


def _shares_a_stem(word: str, other: str) -> bool:
    match = difflib.SequenceMatcher(None, word[:40], other[:40]).find_longest_match()
    return match.size >= _STEM and word[match.a : match.a + match.size].isalpha()


def in_the_data(pairs: Sequence[Pair]) -> str | None:
    """A reason that lies in the form of the pairs, if there is one."""
    if look_swapped(pairs):
        return SWAPPED
    if cogs.has_word_indices(pairs):
        return f"The likely cause: {cogs.INDICES_ARE_NOT_LEARNED}"
    distinct = list(dict.fromkeys(pairs))
    uses = collections.Counter(action for pair in distinct for action in set(pair.actions))
    sample = spread(distinct, _LOOKED_AT)
    letters = {
        word for pair in sample for word in pair.command if len(word) == 1 and word.isalpha()
    }

    def most(test: Callable[[Pair], object]) -> bool:
        return 2 * sum(bool(test(pair)) for pair in sample) > len(sample)

    def has_new_form(pair: Pair) -> bool:
        """As in `carry PAST -> carried`."""
        new = [x for x in pair.actions[:20] if uses[x] == 1 and x not in pair.command]
        return any(_shares_a_stem(x, word) for x in new for word in pair.command[:20])

    def is_spelled_out(pair: Pair) -> bool:
        """As in `w a l k PAST -> w a l k e d`."""
        own, written = letters.intersection(pair.command), letters.intersection(pair.actions)
        return len(own & written) > 1 and not written <= own

    def is_new_token(pair: Pair) -> bool:
        """A rule can copy a word and compute a number, but it cannot make up any other token."""
        if len(pair.actions) != 1 or uses[action := pair.actions[0]] > 1:
            return False
        return not (action.lstrip("-").isdecimal() or action in pair.command)

    if most(has_new_form) or most(is_spelled_out):
        return LETTERS
    return ONE_TOKEN if most(is_new_token) else None
