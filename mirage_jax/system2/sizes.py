"""The description length of rules. `tuning.Sizes` says what each part costs."""

import functools
from collections.abc import Mapping

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.system2.rules import Pattern, Rule, is_primitive, keywords_of
from mirage_jax.system2.tuning import SIZES


@functools.lru_cache(maxsize=2**14)
def rule_size(name: str, rule: Rule) -> float:
    """The size of one rule, apart from its level and from what it shares with others."""
    size = SIZES.further_word * sum(len(phrase.split(" ")) for phrase in keywords_of(name))
    size -= SIZES.further_word
    if is_primitive(name, rule):
        return size + (len(rule.template) or SIZES.empty_primitive)
    template, pattern = Template(rule.template), Pattern.of(name, rule)
    size += SIZES.schema + SIZES.join * (name == JOIN) + SIZES.groups_right * rule.groups_right
    size += len(template.arguments) + SIZES.literal * len(template.literals)
    size += SIZES.slice * sum(isinstance(part, Slice) for part in template)
    size += SIZES.lone_slice * (len(template) == 1 and isinstance(template[0], Slice))
    size += SIZES.wide_side * ((rule.before > 1) + (rule.after > 1))
    used = len(set(template.arguments))
    size += SIZES.join_repeat * (name == JOIN) * (len(template.arguments) - used)
    dropped = pattern.arity - used
    does_nothing = template == (0,) and rule.arity > 0  # Brackets do their work without actions.
    return size + SIZES.misleading * (dropped + does_nothing)


def grammar_size(rules: Mapping[str, Rule], levels: int, second_roles: int) -> float:
    actions = [
        action
        for name, rule in rules.items()
        if is_primitive(name, rule)
        for action in rule.template
    ]
    size = sum(map(rule_size, rules, rules.values()))
    size += SIZES.level * levels + SIZES.second_role * second_roles
    return size + SIZES.shared_action * (len(actions) - len(set(actions)))
