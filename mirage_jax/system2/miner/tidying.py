"""Turns what a search found into a grammar that is as plain as the examples allow."""

import itertools
import random

from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import guesses, inlining, polishing
from mirage_jax.system2.miner.chain import Chain, exact_loss
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.problem import Problem, sample
from mirage_jax.system2.rules import Rule
from mirage_jax.system2.tuning import ASSUMPTIONS, EFFORTS, REPAIRS

_WITNESSES_PER_RULE = 2


def with_assumed_rules(problem: Problem, hypothesis: Hypothesis) -> tuple[Hypothesis, bool]:
    """Gives a rule to each assumed word that is used. Also says whether the grammar copies.

    If it does, the words that stand for themselves stay assumed.
    """
    explained = set(problem.examples).difference(problem.wrong(hypothesis))
    phrases = {phrase for example in explained for phrase in hypothesis.read(example).command}
    used = {x: hypothesis.values[x] for x in sorted(phrases) if hypothesis.assumes(x)}
    copied = guesses.copied_words(used, problem.alphabet)
    copies = problem.settings.unknown == "copy" or len(copied) >= ASSUMPTIONS.open_vocabulary
    kept = guesses.copied_words(hypothesis.assumed, problem.alphabet) if copies else {}
    rules = {x: Rule(problem.alphabet.decode(value)) for x, value in used.items() if x not in kept}
    return hypothesis.assuming(kept).edited(rules), copies


def tidied(
    problem: Problem, hypothesis: Hypothesis, rng: random.Random, effort: Effort
) -> Hypothesis:
    """A shorter or plainer hypothesis that explains every example that this one does."""
    excused = set(problem.wrong(hypothesis))
    working = problem.working_set(rng)
    for words in filter(None, map(str.split, hypothesis.rules)):  # No rule may seem useless.
        uses = (e for e in problem.clues.uses.get(words[0], ()) if set(words) <= set(e.command))
        working += itertools.islice((e for e in uses if e not in excused), _WITNESSES_PER_RULE)
    working = [example for example in dict.fromkeys(working) if example not in excused]
    while not effort.spent():
        chain = Chain(hypothesis, working, effort, exact_loss)
        polishing.prune(chain)
        inlining.inline(chain)
        # With hundreds of primitives, those two may have used the effort up.
        chain = chain.fork(effort.aside(EFFORTS.tidying))
        polishing.polish(chain, chain.hypothesis.functions, shortens=True)
        chain = polishing.reordered(chain, rng)
        polishing.merge_levels(chain)
        polishing.prune(chain)
        if chain.hypothesis is hypothesis:
            break
        if not (lost := [e for e in problem.wrong(chain.hypothesis) if e not in excused]):
            return chain.hypothesis
        if set(lost) <= set(working):
            break
        working += sample(lost, REPAIRS.counterexamples, rng)
    return hypothesis
