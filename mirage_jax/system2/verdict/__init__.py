"""Whether an induced grammar can be trusted, and the sentences that say so."""

import collections
import dataclasses
import functools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.changes import changes
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import split_words
from mirage_jax.system2.verdict import ambiguity, held_out, refusals
from mirage_jax.system2.verdict.held_out import Constant, Estimate
from mirage_jax.system2.verdict.misses import Miss, MissGroup, by_shared_words
from mirage_jax.system2.verdict.support import Fit, Support
from mirage_jax.system2.weights import merging, survey, weighing
from mirage_jax.system2.weights.doubts import Doubt, Order

_TRUSTED = 0.98  # A smaller share of right answers gets a warning.
_MORE_THAN_LUCK = 5  # Luck hardly ever makes this many wrong labels share telling words.
_BY_LUCK = 0.01  # A lead over the constant answer counts only if luck gives it less often.
_FEWEST_TO_COMPARE = 30  # Without an estimate, fewer commands are not compared with a constant.
_MOST_OPEN = 8
_LONGEST_SHOWN = 40


@dataclasses.dataclass(frozen=True)
class Verdict:
    """A grammar, and what its training pairs say about it. `print(verdict)` says it in words.

    Attributes:
      grammar: the grammar, which carries the evidence of the pairs.
      pairs: the training pairs.
      fit: how many of them it explains. `fit.unexplained` is the full list of misses.
      constant: the best constant answer, chosen without the held-out pairs.
      estimate: the result on held-out pairs, or None if none were held out.
      ran_out_at: the time budget in seconds if it stopped a search, and otherwise None.
      changes: after a revision, a line for each rule that was added, changed or removed.
    """

    grammar: Grammar
    pairs: Sequence[Pair] = dataclasses.field(repr=False)
    fit: Fit = dataclasses.field(repr=False)
    constant: Constant
    estimate: Estimate | None = None
    ran_out_at: float | None = None
    changes: tuple[str, ...] | None = None

    @staticmethod
    def of(
        support: Support,
        constant: Constant,
        estimate: Estimate | None = None,
        ran_out_at: float | None = None,
        revised: Grammar | None = None,
    ) -> "Verdict":
        """The verdict on a grammar that has been run on its pairs, and may revise another."""
        grammar, pairs, listed = support.grammar, support.pairs, None
        if revised:
            grammar = merging.with_merged_evidence(revised, grammar, pairs)
            listed = tuple(changes(revised, grammar))
        else:
            grammar = survey.with_evidence(grammar, pairs)
        verdict = Verdict(grammar, pairs, support.fit, constant, estimate, ran_out_at, listed)
        vars(verdict)["support"] = support
        return verdict

    def __reduce__(self) -> tuple[Any, ...]:
        return Verdict, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @functools.cached_property
    def support(self) -> Support:
        return Support(self.grammar, self.pairs)

    def _doubts(self, command: str | Sequence[str]) -> Sequence[Doubt]:
        weighed = weighing.weigh(self.grammar, split_words(arguments.as_text(command, "command")))
        return weighed.doubts if weighed else ()

    def doubts(self, command: str | Sequence[str]) -> list[str]:
        """Why the pairs do not decide the grammar's answer to a command. It is empty if they do.

        It is also empty for a command that has no answer.

        >>> from mirage_jax import as_pairs, parse_grammar
        >>> grammar = parse_grammar("a -> A \\n b -> B \\n @1 $1 twice -> $1 $1")
        >>> judge(grammar, as_pairs([("a twice", "A A"), ("b", "B")])).doubts("b twice")
        ["Only 1 training pair shows the rule '$1 twice -> $1 $1'."]
        """
        return [doubt.sentence for doubt in self._doubts(command)]

    @functools.cached_property
    def miss_groups(self) -> list[MissGroup]:
        """The unexplained pairs, by the words that they share."""
        return by_shared_words(self.fit.unexplained, self.pairs, self.grammar.settings)

    @functools.cached_property
    def open_priorities(self) -> list[ambiguity.OpenPriority]:
        """The orders of two modifiers that no pair decides."""
        return ambiguity.find(self.grammar, self.pairs)

    @property
    def _own_estimate(self) -> Estimate | None:
        """The estimate, unless it is for an earlier grammar that a second search replaced."""
        return self.estimate if self.estimate and self.estimate.of_final_grammar else None

    @functools.cached_property
    def beats_constant(self) -> bool:
        """Whether the grammar is right more often than luck would make the constant answer.

        A grammar that saw all pairs is judged by its share of those. Luck acts once on a command,
        however often that occurs, so the trials are the distinct commands that were or would be
        held out. With too few of them to tell, any grammar passes.
        """
        tried = self._own_estimate.held_out if self._own_estimate else self.fit
        trials = len({pair.command for pair in self.pairs})
        if self.estimate:
            trials = min(self.estimate.held_out.total, held_out.size_of_draw(trials))
        elif trials < _FEWEST_TO_COMPARE:
            return True
        luck = held_out.chance_of_at_least(round(tried.share * trials), trials, self.constant.share)
        # A flawless grammar must pass too, though a strong constant could match it on a few pairs.
        flawless = not (tried.unexplained or self.fit.unexplained) and self.constant.share < 1
        return flawless or luck < _BY_LUCK

    @property
    def _gaps(self) -> list[MissGroup]:
        """The groups of misses that point to a missing rule, and not to wrong labels."""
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
        estimate = self._own_estimate
        unseen, longest = (estimate.held_out, estimate.longest) if estimate else (None, None)
        if not self.beats_constant:
            warnings.append("Warning: this grammar is not clearly better than a constant answer.")
        elif self.fit.share < _TRUSTED:
            warnings.append(
                f"Warning: this grammar gets {1 - self.fit.share:.0%} of the training pairs wrong. "
                "Unless those are wrong labels, the task is not learned: expect wrong answers."
            )
        elif unseen and unseen.share < _TRUSTED and len(set(unseen.unexplained)) > 1:
            warnings.append(
                f"Warning: {1 - unseen.share:.0%} of the held-out pairs were missed. The grammar "
                "fits the training pairs, but expect wrong answers to new commands."
            )
        elif longest and longest.share < _TRUSTED and len(set(longest.unexplained)) > 1:
            warnings.append(
                f"Warning: {1 - longest.share:.0%} of the longest commands were missed while they "
                "were held out. Expect wrong answers to commands that are longer still."
            )
        elif self._gaps:
            shared = " or ".join(f"{' '.join(group.words)!r:.100}" for group in self._gaps)
            warnings.append(
                "Warning: the misses share words, as wrong labels seldom do, so the task is not "
                f"fully learned. Expect wrong answers to commands with {shared}."
            )
        for name in self.grammar.settings.keywords:
            if all(map(str.isdecimal, self.grammar.classes.get(name, "?"))):
                warnings.append(
                    f"Warning: the class @{name} lists numbers, so a command that has any other "
                    "number in their place gets no answer."
                )
        return warnings

    @arguments.checked
    def refusal(self, min_fit: float) -> str | None:
        """Why the grammar should not be used, or None. With `min_fit` 0, none is refused."""
        if min_fit <= 0 or (self.fit.share >= min_fit and self.beats_constant):
            return None
        if self.fit.share < min_fit:
            fault = f"below min_fit {min_fit:g} (a memorized pair does not count)"
        else:
            fault = f"which is not clearly better than {self._comparison()}"
        found = f"the best explains {self.fit}, {fault}"
        reason = refusals.in_the_data(self.pairs)
        if self.ran_out_at and not reason:
            return (
                f"no grammar was found before the time budget of {self.ran_out_at:g} s ran out: "
                f"{found}. Give the search a larger `time_budget`"
            )
        return (
            f"no grammar was found for this data: {found}. {reason or refusals.NO_RULE}. "
            "With `min_fit` at 0, you get the grammar all the same"
        )

    def _always(self) -> str:
        answer = " ".join(self.constant.actions)
        return f"always answering {textwrap.shorten(answer, _LONGEST_SHOWN, placeholder=' ...')!r}"

    def _comparison(self) -> str:
        if not (estimate := self._own_estimate):
            return f"{self._always()} ({self.constant.share:.1%})"
        unseen, constant = estimate.held_out, estimate.constant
        return (
            f"{self._always()}: of {unseen.total} held-out pairs, the search got "
            f"{unseen.explained} right and that answer {constant.explained}"
        )

    def summary(self) -> list[str]:
        """How much is explained, and the estimate. After a revision, what was changed."""
        explains = f"The grammar explains {self.fit}."
        if self.changes is not None:
            return [*(self.changes or ["No rule was changed."]), explains]
        if not self.estimate:
            return [explains, "No pairs were held out, so there is no estimate for new commands."]
        unseen, constant = self.estimate.held_out, self.estimate.constant
        scores = f"{unseen}; {self._always()} gets {constant.explained}."
        if self.estimate.of_final_grammar:
            lines = [explains, f"Of the pairs that were held out from its search, it gets {scores}"]
        else:
            lines = [
                f"{explains} It comes from a second search, on all pairs.",
                f"Of the pairs that were held out from the first search, that one got {scores}",
            ]
        if longest := self.estimate.longest:
            verb = "it gets" if self.estimate.of_final_grammar else "it got"
            lines.append(f"Of the longest commands, which were held out too, {verb} {longest}.")
        return lines

    @arguments.checked
    def open_questions(
        self,
        commands: Iterable[str | Sequence[str]] = (),
        most: arguments.Count | None = _MOST_OPEN,
    ) -> list[str]:
        """The priorities that no pair decides, in a line for each modifier.

        Args:
          commands: commands to be answered. The questions that change their answers come first.
          most: how many other lines to give. None gives all.
        """
        affected = collections.defaultdict(list)
        for command in [commands] if isinstance(commands, str) else commands:
            text = arguments.as_text(command, "command")
            for subject, *_ in self._doubts(text):
                if isinstance(subject, Order):
                    affected[subject].append(text)
        lines = [
            f"Open: no pair decides {order}. That matters to {len(own):,} of "
            f"the commands, such as '{min(own, key=len):.200}'."
            for order, own in sorted(affected.items(), key=lambda item: -len(item[1]))
        ]
        rest = [x for x in self.open_priorities if (*sorted((x.left, x.right)),) not in affected]
        others = [f"Open: no pair decides {x}." for x in ambiguity.grouped(rest)]
        lines += others[:most]
        if most is not None and (more := len(others[most:])):
            lines.append(f"Open: the priorities of {more} more modifier{'s' * (more > 1)}.")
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
    return Verdict.of(Support(grammar, pairs), Constant.of(pairs))
