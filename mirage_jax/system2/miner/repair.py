"""The repair search: it grows a grammar, and where that gets stuck, tears rules out and regrows.

Its rules are read off the examples, so it finds phrases, brackets and slices. It works on a few
examples, and adds those that the result gets wrong.
"""

import dataclasses
import math
import random
import statistics

from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import inlining, polishing
from mirage_jax.system2.miner.chain import Chain, exact_loss
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.growth import Growth
from mirage_jax.system2.miner.problem import Problem, sample
from mirage_jax.system2.rules import words_of
from mirage_jax.system2.tuning import EFFORTS, LOSSES, REPAIRS, SCHEDULE


def _suspects(chain: Chain, rng: random.Random) -> list[str]:
    """The rules of a few words, drawn by how often their examples are wrong."""
    hypothesis = chain.hypothesis
    names = [name for name in hypothesis.rules if name not in hypothesis.fixed]
    used = sorted({word for name in names for word in words_of(name) if chain.uses[word]})
    blame = [statistics.fmean(chain.losses[i] for i in chain.uses[word]) ** 2 for word in used]
    chosen = rng.choices(used, blame, k=rng.randint(1, REPAIRS.torn_words)) if any(blame) else []
    return [name for name in names if not set(chosen).isdisjoint(words_of(name))]


def _rebuilt(chain: Chain, grow: Growth, patience: int) -> Chain:
    """Shakes a grammar and grows it again, until several attempts in a row explain no more."""
    stale = 0
    while chain.wrong and stale < patience and not chain.effort.spent():
        if stale % REPAIRS.reorder_every:
            attempt = chain.fork()
            attempt.offer(dict.fromkeys(_suspects(chain, grow.rng)), math.inf)
        else:
            attempt = polishing.reordered(chain, grow.rng)
            inlining.inline(attempt)
        if attempt.hypothesis is not chain.hypothesis:
            grow(attempt)
        stale += 1
        if attempt.cost < chain.cost - LOSSES.tolerance:
            chain, stale = attempt, 0 if len(attempt.wrong) < len(chain.wrong) else stale
    return chain


def _factored(chain: Chain, grow: Growth, guessed: dict[str, str]) -> Chain:
    """Tries each keyword that looked like a primitive as one again, and keeps what is cheaper.

    That turns `$1 around left` and `$1 around right` into `$1 around $2`.
    """
    for word, value in guessed.items():
        hypothesis = chain.hypothesis
        torn = [name for name in hypothesis.functions if word in words_of(name)]
        if torn and hypothesis.alphabet.get(word) != value and not chain.effort.spent():
            attempt = chain.fork()
            if attempt.offer(dict.fromkeys(torn), math.inf):
                dataclasses.replace(grow, barred=grow.barred | {word}, spared=())(attempt)
                if len(attempt.wrong) <= len(chain.wrong) and attempt.size < chain.size:
                    chain = attempt
    return chain


def search(
    problem: Problem, start: Hypothesis, grow: Growth, patience: int, effort: Effort
) -> Hypothesis:
    """Returns the best hypothesis found. It gives up after `patience` fruitless attempts."""
    working = problem.working_set(grow.rng)
    chain, wrong_before = Chain(start, working, effort, exact_loss), math.inf
    while True:
        grow(chain)
        chain = _rebuilt(chain, grow, patience)
        if wrong_before == math.inf and len(chain.wrong) < EFFORTS.close * len(working):
            chain = _factored(chain.fork(effort.aside(EFFORTS.factoring)), grow, problem.guessed)
            chain = chain.fork(effort)
        far_off = len(chain.wrong) > SCHEDULE.hopeless * len(working)
        if far_off or len(chain.wrong) >= wrong_before or effort.spent():
            return chain.hypothesis
        seen, half = set(working), REPAIRS.counterexamples // 2
        if not (missed := [e for e in problem.wrong(chain.hypothesis) if e not in seen]):
            return chain.hypothesis
        working = [*working, *missed[:half], *sample(missed[half:], half, grow.rng)]
        chain = Chain(chain.hypothesis, working, effort, exact_loss)
        wrong_before = len(chain.wrong)
