"""Small changes to the rules that a hypothesis has: other slices, other priorities, or none."""

import itertools
import random
from collections.abc import Container, Iterable, Iterator

from mirage_jax.grammar.templates import Part, Slice, argument_of
from mirage_jax.system2.miner import placement
from mirage_jax.system2.miner.chain import Chain, exact_loss
from mirage_jax.system2.miner.clues import spread
from mirage_jax.system2.miner.proposals import reorder
from mirage_jax.system2.miner.templates import SLICES
from mirage_jax.system2.rules import Parts
from mirage_jax.system2.tuning import LOSSES, REPAIRS, SCHEDULE

_LONGEST_REPLACED = 3


def prune(chain: Chain, spared: Container[str] = ()) -> None:
    """Drops each rule without which the cost is lower, those of most words first."""
    for name in sorted(chain.hypothesis.rules, key=lambda name: -len(name.split())):
        if chain.effort.spent():
            return
        if name not in spared and (trial := chain.trial({name: None}, -LOSSES.tolerance, 0)):
            chain.take(trial)


def _near(template: Parts, arity: int) -> Iterator[Parts]:
    """Templates with one part in place of a few, or with one more for an unused argument."""
    unused = sorted(set(range(arity)) - set(map(argument_of, template)))
    for start, size in itertools.product(range(len(template) + 1), range(_LONGEST_REPLACED + 1)):
        replaced = template[start : start + size]
        if len(replaced) < size:
            continue
        used = {argument_of(part) for part in replaced} - {None}
        if len(used) > 1 or (size > 1 and not used):
            continue
        parts: list[tuple[Part, ...]] = [()] * (size == 1)
        for argument in used or (range(arity) if size else unused):
            assert argument is not None
            parts += [(argument,), *((Slice(argument, *bounds),) for bounds in SLICES)]
        yield from ((*template[:start], *new, *template[start + size :]) for new in parts)
    for i, j in itertools.combinations(range(min(len(template), arity + 1)), 2):
        yield (*template[:i], template[j], *template[i + 1 : j], template[i], *template[j + 1 :])


def _witnesses(chain: Chain, name: str) -> Chain:
    """A chain on a few of a rule's examples: explained ones, and wrong ones that it could mend."""
    hypothesis, right, wrong = chain.hypothesis, [], []
    for i in chain.touched([name]):
        example = chain.examples[i]
        if not chain.losses[i]:
            right.append(example)
        elif all(phrase in hypothesis.values for phrase in hypothesis.read(example).command):
            wrong.append(example)
    wrong.sort(key=lambda example: len(example.command))
    few = [*spread(right, REPAIRS.polished), *wrong[: REPAIRS.polished]]
    return Chain(hypothesis, few, chain.effort, exact_loss)


def polish(chain: Chain, names: Iterable[str], shortens: bool = False) -> None:
    """Gives each of some schemas the nearby template and the priority that explain most.

    With `shortens`, it also looks at schemas that are never wrong.
    """
    for name in list(names):
        while name in chain.hypothesis.functions and not chain.effort.spent():
            hypothesis, witnesses = chain.hypothesis, _witnesses(chain, name)
            if not (witnesses.wrong or shortens):
                break
            rule, arity = hypothesis.rules[name], hypothesis.pattern(name).arity
            # A slice may only make up for a wrong priority.
            unsliced = tuple(x.argument if isinstance(x, Slice) else x for x in rule.template)
            moved = dict.fromkeys([rule, rule._replace(template=unsliced)])
            edits = itertools.chain(
                *(placement.on_every_level(hypothesis, {name: x}) for x in moved),
                ({name: rule._replace(template=x)} for x in _near(rule.template, arity)),
            )
            trial = witnesses.best_trial(edits, -LOSSES.tolerance, REPAIRS.lost)
            if not (trial and chain.offer(trial.edit, -LOSSES.tolerance)):
                break


def merge_levels(chain: Chain) -> None:
    """Puts neighbouring levels together wherever that lowers the cost."""
    for level in reversed(range(1, chain.hypothesis.levels)):
        rules = {name: chain.hypothesis.rules[name] for name in chain.hypothesis.modifiers}
        both = [name for name, rule in rules.items() if rule.priority in (level - 1, level)]
        edits = ({x: rules[x].on_level(level, right) for x in both} for right in (False, True))
        if trial := chain.best_trial(edits, -LOSSES.tolerance, most_lost=0):
            chain.take(trial)


def reordered(chain: Chain, rng: random.Random) -> Chain:
    """The best point of a random walk among priorities, for changes that take several moves."""
    walk, best = chain.fork(), chain.fork()
    turns = chain.hypothesis.modifiers * REPAIRS.reorderings
    for name in rng.sample(turns, len(turns)):
        if chain.effort.spent():
            break
        edit = placement.with_ties(walk.hypothesis, reorder(walk.hypothesis, name, rng))
        walk.offer(edit, SCHEDULE.frozen * rng.expovariate(1))
        if walk.cost < best.cost - LOSSES.tolerance:
            best = walk.fork()
    return best
