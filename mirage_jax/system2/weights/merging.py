"""The evidence of a revised grammar: that of the old one, and what the new pairs add to it."""

from collections.abc import Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import rules
from mirage_jax.grammar.evidence import CarriedEvidence
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.weights import facts, rivals
from mirage_jax.system2.weights.facts import Fact, Facts
from mirage_jax.system2.weights.quick import QuickGrammar, name, parse
from mirage_jax.system2.weights.survey import TOLERATED, survey, unlearned


def _contents(quick: QuickGrammar) -> dict[str, object]:
    """What each word and rule gives, with each word's classes, by their names.

    A pattern that has only cases with conditions is listed too, and gives None.
    """
    own = quick.hypothesis
    found: dict[str, object] = dict.fromkeys(map(rules.pattern_text, own.cases))
    for word, value in own.words.items():
        classes = {x for x, members in own.classes.items() if word in members}
        found[name(word)] = quick.alphabet.decode(value), classes
    return found | {key: rule.template for key, rule in quick.rules.items()}


def _taken_at_its_word(quick: QuickGrammar) -> Iterator[Fact]:
    """The facts by which a written grammar leaves no order and no class open."""
    own, patterns = quick.hypothesis, tuple(quick.leaders)
    yield from (facts.Decided(left, patterns) for left in patterns)
    yield from (facts.Tested(word_class, tuple(sorted(own.words))) for word_class in own.classes)


class _Merger:
    """Puts the facts of the old pairs, `before`, together with those of the new ones, `now`.

    A rule or a word that has changed is known from the new pairs alone.
    """

    def __init__(self, old: Grammar, new: Grammar, pairs: Sequence[Pair]) -> None:
        earlier, self._quick, self._pairs = QuickGrammar(old), QuickGrammar(new), pairs
        was, contents = _contents(earlier), _contents(self._quick)
        self._kept = {key for key in was.keys() & contents.keys() if was[key] == contents[key]}
        self._changed_words = {word for key in was.keys() - self._kept for word in key.split()}
        lines = old.evidence.lines if old.evidence else ()
        self._was_learned = bool(lines)
        self._before = Facts(map(facts.from_line, lines) if lines else _taken_at_its_word(earlier))
        self._now = Facts(survey(new, pairs))

    def merged(self) -> Iterator[Fact]:
        before, now, decided = self._before, self._now, list(self._orders())
        yield from self._about_kept_rules()
        yield from self._blamed()
        for misses, pairs in before[facts.Unlearned]:
            yield from unlearned(misses, pairs + len(self._pairs))
        yield from self._moved(Facts(decided))
        about_one_rule = (x for x in now if type(x) in facts.ABOUT_ONE_RULE)
        yield from (fact for fact in about_one_rule if fact[0] not in self._kept)
        yield from decided
        yield from before[facts.Tested] + now[facts.Tested]
        if self._was_learned:  # A written grammar is trusted to copy any word.
            yield from before[facts.Copied] + now[facts.Copied]
        yield from filter(self._is_still_missed, before[facts.Unexplained])
        yield from now[facts.Unexplained]

    def _orders(self) -> Iterator[Fact]:
        """The old facts on priorities, as far as their patterns are left, and the new ones."""
        is_left = self._quick.leaders.__contains__
        for left, rights in self._before[facts.Decided]:
            if is_left(left):
                yield facts.Decided(left, tuple(filter(is_left, rights)))
        yield from (facts.Alike(tuple(filter(is_left, x))) for (x,) in self._before[facts.Alike])
        yield from self._now[facts.Decided]
        yield from self._now[facts.Alike]

    def _about_kept_rules(self) -> Iterator[Fact]:
        """Counts add up, and a gap or a rival stays only if both sets of pairs leave it."""
        before, now, kept = self._before, self._now, self._kept
        shown, never = dict(now[facts.Shown]), dict(now[facts.Never])
        for own, count in before[facts.Shown]:
            if own in kept and own in shown:
                yield facts.Shown(own, count + shown[own])
        for own, kinds in before[facts.Never]:
            if own in kept and (left := tuple(x for x in kinds if x in never.get(own, ()))):
                yield facts.Never(own, left)
        fitting = {(fact.rule, x) for fact in now[facts.Rival] for x in fact.templates}
        for own, bits, texts in before[facts.Rival]:
            if own in kept and (left := tuple(x for x in texts if (own, x) in fitting)):
                yield facts.Rival(own, bits, left)
        places = Facts([*before[facts.Inside], *now[facts.Inside]])
        for own, seen in places.by_subject(facts.Inside).items():
            is_outermost = len(seen) < 2 or any(x.outermost for x in seen)
            around = tuple(sorted({x for fact in seen for x in fact.patterns}))
            if own in kept and (around or not is_outermost):
                yield facts.Inside(own, is_outermost, around)

    def _blamed(self) -> Iterator[Fact]:
        """A miss among the new pairs is set against all the pairs that its rule has had."""
        both = self._before, self._now
        sides = [(x.by_subject(facts.Blamed), dict(x[facts.Shown])) for x in both]
        for own in sorted(self._kept & {x for blamed, _ in sides for x in blamed}):
            misses = sum(blamed[own][0].misses for blamed, _ in sides if own in blamed)
            total = sum(x[own][0].pairs if own in x else shown.get(own, 0) for x, shown in sides)
            if misses > TOLERATED * total:
                yield facts.Blamed(own, misses, total)

    def _gives(self, hypothesis: Hypothesis, command: Words, actions: Words) -> bool:
        root = parse(hypothesis, self._quick.read(command))
        return root is not None and self._quick.alphabet.decode(root.value) == actions

    def _moved(self, orders: Facts) -> Iterator[Fact]:
        """The old rivals of another priority that explain the new pairs as well as the grammar."""
        quick, decided = self._quick, rivals.decided_contests(self._quick, orders)
        pairs = [x for x in self._pairs if self._gives(quick.hypothesis, *x)]
        for fact in self._before[facts.Moved]:
            if fact.rule in self._kept and {fact.left, fact.right} <= quick.leaders.keys():
                fitting = [
                    template.text
                    for template, rival in rivals.moved_rivals(quick, fact, decided).items()
                    if all(self._gives(rival, *pair) for pair in pairs)
                ]
                if fitting:
                    yield fact._replace(templates=tuple(fitting))

    def _is_still_missed(self, pair: facts.Unexplained) -> bool:
        """Whether an old miss is still one. With a word that has changed, it is out of date."""
        command, actions = tuple(pair.command.split()), tuple(pair.output.split())
        is_current = self._changed_words.isdisjoint(map(name, command))
        return is_current and not self._gives(self._quick.hypothesis, command, actions)


def with_merged_evidence(old: Grammar, new: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """A revision of `old`, with its evidence, which is gathered when it is first needed.

    That of `old` is gathered now, so that many revisions in a row do not all wait on one another.
    """
    old = old.carrying(old.evidence and CarriedEvidence(old.evidence.lines.__iter__))
    return new.carrying(
        CarriedEvidence(
            lambda: dict.fromkeys(map(facts.as_line, _Merger(old, new, pairs).merged()))
        )
    )
