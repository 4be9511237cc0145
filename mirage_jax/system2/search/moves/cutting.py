"""The move that takes out what several rules spell out."""

import itertools
from collections.abc import Iterator, Sequence

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern, Rule
from mirage_jax.grammar.templates import Template, arguments_of
from mirage_jax.system2.search import cost, tuning
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.moves.abstraction import Candidate, placed
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import State


def _cut_out(rule: Rule, piece: Rule) -> Rule | None:
    """Puts an argument wherever a rule's pattern contains the pattern of a smaller rule, the piece.

    Cutting `the $1 -> * $1` out of `the $1 ran -> RUN * $1` gives `$1 ran -> RUN $1`. The result is
    None if the rule's template does not contain the piece's.
    """
    size, count = len(piece.pattern), len(rules.variables(piece.pattern))
    for at in reversed(range(len(rule.pattern))):
        if rule.pattern[at : at + size] == piece.pattern:
            first, new = len(rules.variables(rule.pattern[:at])), len(rule.pattern)
            own = range(first, first + count)
            inner = piece.template.renumbered(dict(enumerate(own)))
            parts, rest = [], rule.template
            while rest:
                is_piece = bool(inner) and rest[: len(inner)] == inner
                if not is_piece and set(arguments_of(rest[0])) & set(own):
                    return None
                parts.append(new if is_piece else rest[0])
                rest = Template(rest[len(inner) if is_piece else 1 :])
            numbers = {i: i - count + 1 for i in range(own.stop, new)}
            numbers |= dict.fromkeys([*own, new], first)
            conditions = [x._replace(variable=numbers.get(x[0], x[0])) for x in rule.conditions]
            pattern = (*rule.pattern[:at], ARGUMENT, *rule.pattern[at + size :])
            rule = Rule(pattern, Template(parts).renumbered(numbers), *rule.level, (*conditions,))
    return rule


def _runs(rule: Rule) -> Iterator[tuple[Rule, ...]]:
    """The small pieces that a rule may contain, as `the $1 -> * $1` in `the $1 ran -> RUN * $1`."""
    for at, pattern in enumerate(itertools.pairwise(rule.pattern)):
        first, count = len(rules.variables(rule.pattern[:at])), len(rules.variables(pattern))
        own = range(first, first + count)
        places = [i for i, part in enumerate(rule.template) if part in own][:count]
        if len(rule.pattern) > 2 and any(pattern) and places:
            for left, right in itertools.product(range(min(3, places[0] + 1)), range(3)):
                template = Template(rule.template[places[0] - left : places[-1] + right + 1])
                if {*template.arguments} == {*own} and not cost.is_lopsided(template):
                    yield (Rule(pattern, template.renumbered({i: i - first for i in own})),)


def roots(given: Sequence[Rule]) -> Iterator[Rule]:
    """The pieces of which some rule is only a repetition, as `say say $1` may be of `say $1`."""
    wrappers = [rule for rule in given if ARGUMENT in rule.pattern and any(rule.pattern)]
    for rule in wrappers:
        for piece in dict.fromkeys(itertools.chain(wrappers, *_runs(rule))):
            rest: Rule | None = rule
            while rest and (shorter := _cut_out(rest, piece)) is not rest:
                rest = shorter
            if rest and rest[:2] == ((ARGUMENT,), (0,)) and piece.pattern != rule.pattern:
                yield piece


def _like_words(given: Sequence[Rule], problem: Problem) -> Iterator[tuple[Rule, ...]]:
    """Primitives for the words in which alone some patterns differ.

    `$1 to left -> $1 L` and `$1 to right -> $1 R` give `left -> L` and `right -> R`. Where the
    templates are equal too, all the words get the rarest of their actions. That saves little by
    itself, so it is also tried with each piece of their rules.
    """
    frames: dict[object, dict[str, Rule]] = {}
    for rule in given:
        for at, word in enumerate(rule.pattern if rule.pattern[1:] and not rule.conditions else ()):
            if isinstance(word, str):
                frame = rule.pattern[:at], rule.pattern[at + 1 :], *rule.template.arguments
                frames.setdefault(frame, {})[word] = rule
    for alike in frames.values():
        common = set.intersection(*({*x.template.literals} for x in alike.values()))
        own = ([x for x in rule.template.literals if x not in common] for rule in alike.values())
        if all(templates := [Template(dict.fromkeys(x)) for x in own]):
            yield tuple(Rule((word,), x) for word, x in zip(alike, templates, strict=True))
        elif len(alike) > 1 and common and not any(templates):
            rarest = min(sorted(common), key=lambda x: problem.action_counts[problem.alphabet[x]])
            words = tuple(Rule((word,), Template([rarest])) for word in alike)
            runs = (x for rule in given if alike.keys() & rule.pattern for x in _runs(rule))
            yield from (words + run for run in [(), *runs])


def _known_words(old: Hypothesis) -> Iterator[tuple[Rule, ...]]:
    """The keywords that also have a value, which one of their rules spells out."""
    for rule in old.rules:
        for word in (x for x in rule.pattern if isinstance(x, str) and old.words.get(x)):
            value = old.alphabet.decode(old.words[word])
            if {*value} <= {*rule.template.literals}:
                yield (Rule((word,), Template(value)),)


def _with_pieces(state: State, pieces: Sequence[Rule]) -> Hypothesis | None:
    """The grammar with some pieces cut out of all its rules, if that is worth a trial."""
    old = state.hypothesis
    new: dict[tuple[Pattern, object], Rule] = {}
    gone = []
    for rule in old.rules:
        shorter: Rule | None = rule
        for piece in pieces:
            if not (shorter := shorter and _cut_out(shorter, piece)):
                return None
        if shorter and shorter is not rule and len(shorter.pattern) > 1:
            gone.append(rule.pattern)
            if shorter.pattern not in old.cases:
                level = old.levels.get(rule.pattern, old.places()[len(old.places()) // 2])
                new[shorter.pattern, shorter.conditions] = shorter.on_level(*level)
            elif (
                old.keywords and shorter.on_level(0, False) not in old.cases[shorter.pattern].rules
            ):
                return None  # The piece is what tells two frames apart.
    # A piece is a phrase if it stands where an argument does, so that no pattern is added, or
    # else if it is spelled out again and again.
    added = {x.pattern for x in (*new.values(), *pieces) if x.pattern[1:]} - old.cases.keys()
    uses = sum(run == pieces[0].pattern for x in set(gone) for run in itertools.pairwise(x))
    is_phrase = len(added) <= len(set(gone)) or (uses > 2 and rules.JOIN_PATTERN not in added)
    if pieces[0].template == (0,):  # A piece that does nothing must be optional somewhere.
        is_phrase &= len(new) < len(gone)
    if not gone or not is_phrase or (key := (*pieces, *gone)) in state.failed:
        return None
    state.failed |= {key}
    using = state.using(gone[0], old)
    sources = [x for x in state.examples if x in using and state.losses[x] < tuning.MISS]
    if not sources or not state.trusted.isdisjoint(x for piece in pieces for x in piece.pattern):
        return None
    edited = old.with_rules(new.values(), gone)
    for piece in pieces:
        if piece.pattern not in old.cases:
            edited = Candidate([piece.on_level(*old.places()[-2])], ()).added_to(edited)
    if not edited.language or state.problem.prices.grammar_bits(edited) >= state.size + tuning.MISS:
        return None
    for pattern in dict.fromkeys(x.pattern for x in (*pieces, *new.values()) if x.pattern in added):
        edited = placed(state, edited, pattern, sources)
    return edited


def cut(state: State) -> bool:
    """Takes a piece that several rules spell out, and gives it a rule of its own.

    Beside `$1 ran -> RUN $1`, the rule `the $1 ran -> RUN * $1` becomes `the $1 -> * $1`.
    Words that behave alike are cut together:
    `$1 to left -> $1 L` and `$1 to right -> $1 R` become `$1 to $2 -> $1 $2`.
    """
    given = state.hypothesis.rules
    known = () if state.wrong else _known_words(state.hypothesis)  # Until then, values are guesses.
    pieces = dict.fromkeys(
        itertools.chain(*map(_runs, given), _like_words(given, state.problem), known)
    )
    state.effort.count(len(pieces) * len(given))
    edits = (_with_pieces(state, x) for x in pieces)
    trials = [trial for new in edits if new and (trial := state.trial(new))]
    if trials:
        state.take(max(trials, key=lambda trial: trial.gain))
    return bool(trials)
