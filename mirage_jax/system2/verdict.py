"""Whether an induced grammar can be trusted, and the sentences that say so."""

import dataclasses
import functools
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import ambiguity, held_out
from mirage_jax.system2.fit import Fit, check
from mirage_jax.system2.held_out import Constant, Estimate
from mirage_jax.system2.misses import Miss, MissGroup, by_shared_words

_TRUSTED = 0.98  # A smaller share of right answers gets a warning.
_MORE_THAN_LUCK = 5  # Luck hardly ever makes this many wrong labels share telling words.
_BY_LUCK = 0.01  # A lead over the constant answer counts only if luck gives it less often.
_FEWEST_TO_COMPARE = 30  # Without an estimate, fewer pairs are not compared with a constant.
_MOST_OPEN = 8
_LONGEST_SHOWN = 40

_WHAT_IS_LEARNED = (
    "Mirage learns languages in which a word or a phrase stands for fixed actions or for itself, "
    "and a pattern of keywords rearranges, repeats or slices the outputs of its parts. A rule "
    "cannot compute with what those outputs are"
)


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A grammar, and what its training pairs say about it. `print(verdict)` says it in words.

    Attributes:
      grammar: the grammar.
      pairs: the training pairs.
      fit: how many of them it explains. `fit.unexplained` is the full list of misses.
      constant: the best constant answer, chosen without the held-out pairs.
      estimate: the result on held-out pairs, or None if none were held out.
      ran_out_at: the time budget in seconds if it stopped a search, and otherwise None.
    """

    grammar: Grammar
    pairs: Sequence[Pair] = dataclasses.field(repr=False)
    fit: Fit = dataclasses.field(repr=False)
    constant: Constant
    estimate: Estimate | None = None
    ran_out_at: float | None = None

    @functools.cached_property
    def miss_groups(self) -> list[MissGroup]:
        """The unexplained pairs, by the words that they share."""
        return by_shared_words(self.fit.unexplained, self.pairs, self.grammar.settings)

    @functools.cached_property
    def open_priorities(self) -> list[ambiguity.OpenPriority]:
        """The orders of two modifiers that no pair decides."""
        return ambiguity.open_priorities(self.grammar, self.pairs)

    @property
    def beats_constant(self) -> bool:
        """Whether the grammar is right more often than luck would make the constant answer.

        Without an estimate, the training pairs must do, unless they are too few to tell.
        """
        if self.estimate:
            tried = self.estimate.held_out
        else:
            tried = held_out.fit_on(self.pairs, self.fit.unexplained)
            if tried.total < _FEWEST_TO_COMPARE:
                return True
        luck = held_out.chance_of_at_least(tried.explained, tried.total, self.constant.share)
        # A flawless grammar must pass too, though a strong constant could match it on a few pairs.
        flawless = not (tried.unexplained or self.fit.unexplained) and self.constant.share < 1
        return flawless or luck < _BY_LUCK

    @property
    def _gaps(self) -> list[MissGroup]:
        """The groups of misses that share words, unless wrong labels might well do so by luck."""
        groups = [group for group in self.miss_groups if group.words]
        grouped = len({pair for group in groups for pair in group.pairs})
        is_most = grouped > len(set(self.fit.unexplained)) / 2
        return groups if is_most or grouped >= _MORE_THAN_LUCK else []

    @property
    def warnings(self) -> list[str]:
        """Plain reasons not to rely on the grammar, if there are any."""
        warnings = []
        if self.ran_out_at:
            warnings.append(
                f"Warning: the search stopped at its time budget of {self.ran_out_at:g} s. "
                "A larger `time_budget` may give another grammar."
            )
        unseen = self.estimate and self.estimate.held_out
        if not self.beats_constant:
            warnings.append("Warning: this grammar is not clearly better than a constant answer.")
        elif self.fit.share < _TRUSTED:
            warnings.append(
                f"Warning: this grammar gets {1 - self.fit.share:.0%} of the training pairs wrong. "
                "Unless those are wrong labels, the task is not learned: expect wrong answers."
            )
        elif unseen and unseen.share < _TRUSTED and len(unseen.unexplained) > 1:
            warnings.append(
                f"Warning: {1 - unseen.share:.0%} of the held-out pairs were missed. The grammar "
                "fits the training pairs, but expect wrong answers to new commands."
            )
        elif self._gaps:
            shared = " or ".join(f"{' '.join(group.words)!r:.100}" for group in self._gaps)
            warnings.append(
                "Warning: the misses share words, as wrong labels seldom do, so the task is not "
                f"fully learned. Expect wrong answers to commands with {shared}."
            )
        return warnings

    def refusal(self, min_fit: float) -> str | None:
        """Why the grammar should not be used, or None. With `min_fit` 0, none is refused."""
        if min_fit <= 0 or (self.fit.share >= min_fit and self.beats_constant):
            return None
        if self.fit.share < min_fit:
            fault = f"below min_fit {min_fit:g} (a memorized pair does not count)"
        else:
            fault = f"which is not clearly better than {self._comparison()}"
        found = f"the best explains {self.fit}, {fault}"
        if self.ran_out_at:
            return (
                f"no grammar was found before the time budget of {self.ran_out_at:g} s ran out: "
                f"{found}. Give the search a larger `time_budget`"
            )
        return (
            f"no grammar was found for this data: {found}. {_WHAT_IS_LEARNED}. "
            "With `min_fit` at 0, you get the grammar all the same"
        )

    def _always(self) -> str:
        answer = " ".join(self.constant.actions)
        return f"always answering {textwrap.shorten(answer, _LONGEST_SHOWN, placeholder=' ...')!r}"

    def _comparison(self) -> str:
        if not self.estimate:
            return f"{self._always()} ({self.constant.share:.1%})"
        unseen, constant = self.estimate.held_out, self.estimate.constant
        return (
            f"{self._always()}: of {unseen.total} held-out pairs, the search got "
            f"{unseen.explained} right and that answer {constant.explained}"
        )

    def summary(self) -> list[str]:
        """How much is explained, and the estimate."""
        explains = f"The grammar explains {self.fit}."
        if not self.estimate:
            return [explains, "No pairs were held out, so there is no estimate for new commands."]
        unseen, constant = self.estimate.held_out, self.estimate.constant
        scores = f"{unseen}; {self._always()} gets {constant.explained}."
        if self.estimate.of_final_grammar:
            return [explains, f"Of the pairs that were held out from its search, it gets {scores}"]
        return [
            f"{explains} It comes from a second search, on all pairs.",
            f"Of the pairs that were held out from the first search, that one got {scores}",
        ]

    def open_questions(self) -> list[str]:
        """What no pair decides."""
        lines = [f"Open: no pair decides {x}." for x in self.open_priorities[:_MOST_OPEN]]
        if more := self.open_priorities[_MOST_OPEN:]:
            lines.append(f"Open: {len(more)} more priorities.")
        if words := ambiguity.thin_evidence(self.grammar, self.pairs):
            lines.append(f"Open: only one pair shows {', '.join(map(repr, words)):.200}.")
        return lines or ["No priority was found that the pairs leave open."]

    def misses(self, pairs: Iterable[Pair] | None = None) -> Iterator[Miss]:
        """The unexplained pairs, or some of them, each with what the grammar gives."""
        return (
            Miss.of(self.grammar, x) for x in (self.fit.unexplained if pairs is None else pairs)
        )

    def miss_lines(self, source: str | None = None, all_misses: bool = False) -> Iterator[str]:
        """Each group of misses with its examples, by their lines in the file `source`."""
        for group in self.miss_groups:
            yield f"{group}:" if all_misses else group.heading
            for miss in self.misses(group.pairs if all_misses else group.examples):
                where = f"{source}:{miss.pair.line}" if source else f"line {miss.pair.line}"
                yield f"  {where}: not explained: {miss.pair!s:.200}; {miss.outcome:.200}"

    def __str__(self) -> str:
        lines = (*self.summary(), *self.miss_lines(), *self.open_questions(), *self.warnings)
        return "\n".join(lines)


def judge(grammar: Grammar, pairs: Sequence[Pair]) -> Verdict:
    """The verdict on a given grammar. Nobody knows which pairs it saw, so there is no estimate."""
    return Verdict(grammar, pairs, check(grammar, pairs), Constant.of(pairs))
