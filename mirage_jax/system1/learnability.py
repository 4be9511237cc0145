"""Refuses a config under which no weights could learn the step, however long they trained.

That is so if two examples look the same to the network and have different targets, or if the loss
never asks for a decision. A network that is merely small is not refused, and neither is a config
with `blank_priorities`, which hides the priorities on purpose.
"""

from collections.abc import Iterator

from mirage_jax.errors import InputError
from mirage_jax.system1.config import SamplerConfig, TrainConfig
from mirage_jax.system1.data import vocab

_LONGEST_CONTEST = 4 * vocab.SIDE_ARGUMENTS + 1
"""The tokens of `a a X a a a Y a a`, in which two keywords of the widest kind want one atom."""


def check_learnable(config: TrainConfig) -> None:
    """Raises `InputError`, with each cause and its fix, if System 1 cannot learn its task."""
    if causes := list(_causes(config)):
        raise InputError(f"no network can learn the task of this config. {' '.join(causes)}")


def _causes(config: TrainConfig) -> Iterator[str]:
    model, sampler = config.model, config.sampler
    if model.paper_layout and 0 < sampler.right_share < 1 and _has_ties(config):
        yield (
            "Some ties in its inputs group to the left and others to the right, and paper_layout "
            "has no token that says which. Set right_share to 0, or turn paper_layout off."
        )
    if model.flat_grammar and model.reach and sampler.max_schemas > 1:
        if model.layers == 1:
            yield (
                "With flat_grammar and relative positions, a keyword takes one layer to gather its "
                "name and priority, and the input needs another to read them. Set layers to 2 or "
                "more, or turn flat_grammar off."
            )
        if not (model.offset_reach or model.causal_input):
            yield (
                "With flat_grammar and a window, the grammar's tokens have no order, so nothing "
                "says which name belongs to which keyword. Set offset_reach to 1 or more, or turn "
                "flat_grammar off."
            )
    # Under a causal mask, only the output looks ahead, so further layers see no further.
    seen = model.window * (1 if model.causal_input else model.layers)
    if model.window and seen < (needed := _farthest_rival(config)):
        yield (
            f"Whether a keyword fires can depend on the token {needed} places to its right, and "
            f"the window lets the network see only {seen}. Set window to {needed} or more."
        )
    if not config.modifier_weight:
        yield "With a modifier_weight of 0, the loss ignores every keyword. Set it to 1 or more."
    if _longest_input(sampler) < 2:
        yield "No input has room for a keyword and its argument. Raise max_length and row_length."


def _longest_input(sampler: SamplerConfig) -> int:
    others = 0 if sampler.fill_rows else sampler.inputs_per_grammar - 1
    return min(sampler.max_length, sampler.row_length - 1 - 2 * others)


def _has_contests(config: TrainConfig) -> bool:
    """Whether the inputs are sure to hold two keywords that want the same atom."""
    sampler = config.sampler
    several = config.model.reads_patterns or sampler.growth_rounds > 1
    facing = sampler.infix_weight or (sampler.prefix_weight and sampler.postfix_weight)
    return bool(several and facing) and _longest_input(sampler) >= _LONGEST_CONTEST


def _has_ties(config: TrainConfig) -> bool:
    """Whether two such keywords can have one priority, as an infix has with itself in `a + b + c`.

    In a two-deep input the inner keywords have higher priorities, unless the input is broken.
    """
    sampler = config.sampler
    shared_levels = sampler.max_schemas > 1 and not sampler.distinct_priorities
    any_order = sampler.broken_share > 0 or not sampler.two_deep
    return _has_contests(config) and any_order and (sampler.infix_weight > 0 or shared_levels)


def _farthest_rival(config: TrainConfig) -> int:
    """How far from a keyword another can stand and take its atom, or 0 if that is not sure.

    In `X a a a Y`, where X takes two atoms after it and Y two before it, that is 4. With three
    levels of priority, a keyword in Y's place can be above X or below it.
    """
    sampler = config.sampler
    levels = vocab.NUM_PRIORITIES if sampler.distinct_priorities else sampler.priority_levels
    if not _has_contests(config) or min(levels, sampler.max_schemas) < 3:
        return 0
    return 2 * (vocab.SIDE_ARGUMENTS if sampler.wide_weight else 1)
