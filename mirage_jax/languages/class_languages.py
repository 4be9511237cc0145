"""Made-up languages with word classes, optional parts, relative clauses and agreement.

A sentence is a verb with its noun phrases, in the order SVO, VSO or SOV. In SOV, heads come last:
an adposition follows its object, and a relative clause stands before its noun. A noun phrase has
at most one such modifier, which belongs to the nearest noun, so a sentence has only one tree.
"""

import dataclasses
import random
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mirage_jax.grammar.words import Words
from mirage_jax.languages.generated import Phrase, Task, draw_pairs, grammar_text, made_up_words

FEATURES = (
    "names",
    "determiners",
    "adjectives",
    "adpositions",
    "relative clauses",
    "ditransitives",
    "embedded clauses",
    "optional parts",
    "case marker",
    "conjunction",
    "final mark",
    "agreement",
    "reordering",
    "labelled roles",
    "several actions",
)
_RECURSIVE = ("adpositions", "relative clauses", "embedded clauses")
_LONGEST_STUDY_COMMAND = 14

# In a pattern, N is a noun phrase, H the noun that is modified, and S a clause. An item with `@`
# is a word of that class, and any other item stands for a function word, which gets a made-up name.
_PATTERNS = {
    "SVO": {
        "intransitive": "N @intransitive",
        "transitive": "N @transitive N",
        "ditransitive": "N @ditransitive N to N",
        "embedding": "N @clausal that S",
    },
    "VSO": {
        "intransitive": "@intransitive N",
        "transitive": "@transitive N N",
        "marked": "@transitive N marker N",
        "ditransitive": "@ditransitive N to N N",
        "embedding": "@clausal N that S",
    },
    "SOV": {
        "intransitive": "N @intransitive",
        "transitive": "N N @transitive",
        "marked": "N marker N @transitive",
        "ditransitive": "N N to N @ditransitive",
        "embedding": "N S that @clausal",
    },
}
_SLOTS = ("N", "H", "S")
_FINAL, _CONJUNCTION, _EMBEDDING, _CLAUSE, _MODIFIER, _DETERMINER, _ADJECTIVE = range(1, 8)


class _Node(NamedTuple):
    """A phrase, with the word that it agrees by."""

    phrase: Phrase
    head: str


@dataclasses.dataclass(frozen=True)
class _Rule:
    """A pattern and its templates, in which a number is a place in the pattern.

    Attributes:
      priority: as a grammar file writes it.
      pattern: its items, as in `_PATTERNS`.
      templates: one for each gender of the head if the rule agrees, and else only one.
      head: the place of the head.
    """

    priority: str
    pattern: Words
    templates: tuple[tuple[int | str, ...], ...]
    head: int


def _is_slot(item: str) -> bool:
    return item in _SLOTS or item.startswith("@")


class _Language:
    """Draws a language's rules and words, and then its sentences."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._fresh = rng, made_up_words(rng)
        self.order = rng.choice(["SVO", "SVO", "VSO", "SOV", "SOV"])
        certain = rng.choice(_RECURSIVE)
        self.features = [name for name in FEATURES if rng.random() < 0.55 or name == certain]
        if self.order == "SVO" and "case marker" in self.features:
            self.features.remove("case marker")
        self._genders = rng.randint(2, 3) if "agreement" in self.features else 1
        self._function_words: dict[str, str] = {}
        self._marks: dict[Hashable, str] = {}
        self._rules: list[_Rule] = []
        self._add_noun_rules()
        self._add_clause_rules()
        self._add_words()

    def _has(self, feature: str) -> bool:
        return feature in self.features

    def _mark(self, meaning: Hashable) -> str:
        """The action that no word of a class stands for, such as a role's label."""
        if meaning not in self._marks:
            self._marks[meaning] = next(self._fresh).upper()
        return self._marks[meaning]

    def _rule(self, level: int, pattern: str, agrees: bool = False) -> _Rule:
        """Adds a rule with this pattern and a random template."""
        items = tuple(pattern.split())
        spoken = [i for i, item in enumerate(items) if _is_slot(item) or self._rng.random() < 0.7]
        if self._has("reordering"):
            self._rng.shuffle(spoken)
        for item in items:
            if not _is_slot(item) and item not in self._function_words:
                self._function_words[item] = next(self._fresh)
        arguments = [i for i, item in enumerate(items) if item in _SLOTS]
        head = items.index("H") if "H" in items else arguments[0]

        def template(gender: int) -> tuple[int | str, ...]:
            parts: list[int | str] = []
            labelled = self._has("labelled roles") and level <= _MODIFIER
            for i in spoken:
                if labelled and i in arguments and items[i] != "H":
                    parts += [self._mark(("role", arguments.index(i))), i, self._mark("end")]
                elif not _is_slot(items[i]):
                    parts.append(self._mark((items[i], gender if level == _DETERMINER else 0)))
                else:
                    parts.append(i)
                    if agrees and items[i].startswith("@"):
                        parts.append(self._mark(("ending", level, gender)))
            return tuple(parts)

        templates = tuple(dict.fromkeys(map(template, range(self._genders if agrees else 1))))
        right = self.order != "SOV" and level in (_EMBEDDING, _MODIFIER)
        self._rules.append(_Rule(f"@{level}{':right' * right}", items, templates, head))
        return self._rules[-1]

    def _add_noun_rules(self) -> None:
        def beside_noun(level: int, items: Sequence[str]) -> list[_Rule]:
            form = self._rng.choice(["{} H", "H {}"])
            return [self._rule(level, form.format(item), self._genders > 1) for item in items]

        determiners = [f"determiner{i}" for i in range(self._rng.randint(2, 3))]
        self._adjectives = beside_noun(_ADJECTIVE, ["@adjective"] * self._has("adjectives"))
        self._determiners = beside_noun(_DETERMINER, determiners * self._has("determiners"))
        modifiers = ["H @adposition N"] * self._has("adpositions")
        if self._has("relative clauses"):
            modifiers += ["H who @intransitive", "H who @transitive N"]
        if self.order == "SOV":
            modifiers = [" ".join(reversed(pattern.split())) for pattern in modifiers]
        self._modifiers = [self._rule(_MODIFIER, pattern) for pattern in modifiers]

    def _add_clause_rules(self) -> None:
        patterns = _PATTERNS[self.order]
        transitive = patterns["marked" if self._has("case marker") else "transitive"]
        frames = [patterns["intransitive"], transitive]
        if self._has("optional parts"):
            # A pattern with two adjacent arguments at its end cannot be continued there.
            form = "N with {}" if self.order == "SOV" else "{} with N"
            frames += [form.format(frame) for frame in frames if "N N" not in frame]
            if self.order == "SVO":
                frames += ["N @ambitransitive", "N @ambitransitive N"]
        if self._has("ditransitives"):
            frames.append(patterns["ditransitive"])
        # Verbs agree with their first noun phrase, and must if nothing else shows the genders.
        shown = any(len(rule.templates) > 1 for rule in self._rules)
        agrees = self._genders > 1 and (not shown or self._rng.random() < 0.4)
        self._clauses = [self._rule(_CLAUSE, frame, agrees) for frame in frames]
        # A looser keyword could take the farther of two outer arguments before the verb sees it.
        # So where a clause may have two at an end, no keyword has an outer side that faces them.
        conjunction, mark = "S and S", "S mark"
        clauses = frames + [patterns["embedding"]] * self._has("embedded clauses")
        if any(clause.endswith("N N") for clause in clauses):
            conjunction, mark = "both S and S", "mark S"
        elif any(clause.startswith(("N N", "N S")) for clause in clauses):
            conjunction = "S and S too"
        self._embeddings, self._conjunctions, self._finals = (
            [self._rule(level, pattern, agrees and level == _EMBEDDING)] if self._has(name) else []
            for name, level, pattern in [
                ("embedded clauses", _EMBEDDING, patterns["embedding"]),
                ("conjunction", _CONJUNCTION, conjunction),
                ("final mark", _FINAL, mark),
            ]
        )

    def _add_words(self) -> None:
        rng = self._rng
        items = [item for rule in self._rules for item in rule.pattern]
        self._keyword_classes = list(dict.fromkeys(item[1:] for item in items if item[0] == "@"))
        sizes = {name: rng.randint(3, 6) for name in self._keyword_classes}
        if self._has("names"):
            sizes["name"] = rng.randint(4, 8)
        sizes["noun"] = max(12, rng.randint(30, 80) - sum(sizes.values()))
        self._words = {name: [next(self._fresh) for _ in range(n)] for name, n in sizes.items()}
        self._actions: dict[str, Words] = {}
        self._gender: dict[str, int] = {}
        for name, words in self._words.items():
            for i, word in enumerate(words):
                count = 1 + (self._has("several actions") and rng.random() < 0.3)
                self._actions[word] = tuple(next(self._fresh).upper() for _ in range(count))
                if name not in self._keyword_classes:
                    self._gender[word] = i % self._genders

    def _word(self, word_class: str) -> _Node:
        word = self._rng.choice(self._words[word_class])
        return _Node(Phrase((word,), self._actions[word], frozenset([word])), word)

    def _apply(self, rule: _Rule, depth: int, noun: _Node | None = None) -> _Node:
        """Fills a rule's pattern with random phrases, and with `noun` as the one it modifies."""

        def fill(item: str) -> _Node:
            if item == "H" and noun:
                return noun
            if item == "N":
                return self._noun_phrase(depth)
            if item == "S":
                return self._sentence(depth) if rule in self._finals else self._clause(depth)
            if item.startswith("@"):
                return self._word(item[1:])
            return _Node(Phrase((self._function_words[item],), ()), "")

        nodes = [fill(item) for item in rule.pattern]
        head, agrees = nodes[rule.head].head, len(rule.templates) > 1
        case = self._gender[head] if agrees else 0
        facts: set[Hashable] = {(rule.pattern, case), *[("gender", head)] * agrees}
        actions: list[str] = []
        for part in rule.templates[case]:
            actions += [part] if isinstance(part, str) else nodes[part].phrase.actions
        words = tuple(word for node in nodes for word in node.phrase.words)
        facts = facts.union(*(node.phrase.facts for node in nodes))
        return _Node(Phrase(words, tuple(actions), frozenset(facts)), head)

    def _noun_phrase(self, depth: int) -> _Node:
        rng = self._rng
        if self._has("names") and rng.random() < 0.3:
            return self._word("name")
        node = self._word("noun")
        while self._adjectives and rng.random() < 0.3:
            node = self._apply(self._adjectives[0], 0, node)
        if self._determiners:
            node = self._apply(rng.choice(self._determiners), 0, node)
        if self._modifiers and rng.random() < _chance_to_nest(depth):
            node = self._apply(rng.choice(self._modifiers), depth - 1, node)
        return node

    def _clause(self, depth: int) -> _Node:
        if self._embeddings and self._rng.random() < _chance_to_nest(depth):
            return self._apply(self._embeddings[0], depth - 1)
        return self._apply(self._rng.choice(self._clauses), depth)

    def _sentence(self, depth: int) -> _Node:
        if self._conjunctions and self._rng.random() < 0.15:
            return self._apply(self._conjunctions[0], depth)
        return self._clause(depth)

    def draw(self, as_query: bool) -> Phrase:
        depth = 6 if as_query else 2
        if self._finals and self._rng.random() < 0.3:
            return self._apply(self._finals[0], depth).phrase
        return self._sentence(depth).phrase

    def text(self) -> str:
        lines = [f"@keywords {' '.join(self._keyword_classes)}"]
        for rule in self._rules:
            lines += (self._line(rule, case) for case in range(len(rule.templates)))
        for name, words in self._words.items():
            for word in words:
                gender = self._gender.get(word)
                classes = [f"@{name}"] if gender is None else [f"@gender{gender}"] * (gender > 0)
                lines.append(" ".join([word, "->", *self._actions[word], *classes]))
        return grammar_text(lines)

    def _line(self, rule: _Rule, case: int) -> str:
        """One case of a rule. That of the first gender has no condition."""
        slots = [i for i, item in enumerate(rule.pattern) if _is_slot(item)]
        names = {place: f"${number}" for number, place in enumerate(slots, 1)}
        pattern = [
            names[i] + item * item.startswith("@") if i in names else self._function_words[item]
            for i, item in enumerate(rule.pattern)
        ]
        pattern[rule.head] += f"@gender{case}" * (case > 0)
        template = [part if isinstance(part, str) else names[part] for part in rule.templates[case]]
        if any(item in _SLOTS for item in rule.pattern[: rule.head]):
            template += ["@head", names[rule.head]]
        return " ".join([rule.priority, *pattern, "->", *template])


def _chance_to_nest(depth: int) -> float:
    return 0 if depth <= 0 else 0.3 if depth <= 2 else 0.6


def task(seed: int, study: int = 1500, queries: int = 200) -> Task:
    """A random language of 30 to 80 content words. Its `kind` is its word order.

    Study commands have at most 14 words and are nested at most twice. Queries are longer, are
    nested up to six times, and use only words, rules and cases that the study pairs show.
    """
    language = _Language(random.Random(seed))
    pairs = draw_pairs(language.draw, _LONGEST_STUDY_COMMAND, study, queries)
    return Task(language.order, tuple(language.features), language.text(), *pairs)
