"""The weights and probabilities of the searches. Changing one changes what a seed gives."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Sizes:
    """The description length, in units of one argument in a template or one primitive's action."""

    level: float = 1.5
    """Each priority level, so that ties win where no pair says otherwise."""
    schema: float = 0.5
    """Each schema."""
    literal: float = 2.5
    """Each literal action in a template."""
    groups_right: float = 0.2
    """Each schema that groups to the right."""
    wide_side: float = 1.5
    """Each side with two arguments."""
    misleading: float = 3
    """Each dropped argument, and each schema that does nothing. Both mislead a reader."""
    join: float = 2
    """The join. With it, an empty word or a prefix can pass for an infix."""
    empty_primitive: float = 4.2
    """Each primitive without actions, for the same reason."""
    shared_action: float = 4
    """Each repeat of an action among primitives, which is more often a copying schema's work."""


@dataclasses.dataclass(frozen=True)
class Losses:
    """The miner's cost. An example that is explained costs 0, and one that is all wrong 1."""

    per_size: float = 0.03
    """Each unit of description length."""
    wrong: float = 0.3
    """The least that a wrong output costs."""
    incomplete: float = 0.7
    """The least that a command costs if it cannot be run to its end."""
    incomplete_slope: float = 0.5
    """What is added to that, per unit of distance from the target."""
    tolerance: float = 1e-9
    """A smaller gain is rounding, and no improvement."""


@dataclasses.dataclass(frozen=True)
class Schedule:
    """The course of the annealed search. Shares are of the checked examples."""

    hot: float = 0.25
    """The temperature at the start of a round."""
    cold: float = 0.03
    """The temperature at its end."""
    frozen: float = 0.015
    """The temperature of the walk among priorities that fit equally well."""
    wrong_first: float = 0.85
    """The chance that the next edit is proposed for an example that is wrong."""
    short_first: float = 1.5
    """The power by which that choice leans toward short examples."""
    promising: float = 0.1
    """A round is studied further if it gets at most this share more wrong than the best."""
    far_off: float = 0.2
    """With more than this share wrong, the search waits longer for an improvement."""
    hopeless: float = 0.9
    """With more than this share wrong, it does not look for further counterexamples."""
    sure_primitive: float = 0.9
    """A rare word that is at least this likely to be a primitive gets no examples of its own."""


@dataclasses.dataclass(frozen=True)
class Guesses:
    """How the miner reads its clues, and how it draws a starting point."""

    usually: float = 0.7
    """A primitive's actions are in this share of its examples. The rest may be wrong labels."""
    smoothing: float = 0.5
    """Added to the count of other examples that have those actions too."""
    chance_per_score: float = 1.4
    """Turns how much more often they come with the word into its chance of being a primitive."""
    least_chance: float = 0.1
    """The lower bound of that chance."""
    most_chance: float = 0.97
    """Its upper bound, for a word that stands where a modifier could."""
    start_wide: float = 0.3
    """The chance that a start allows two arguments on a side."""
    start_with_join: float = 0.8
    """The chance that any other start has the join."""


@dataclasses.dataclass(frozen=True)
class Odds:
    """The default proposer's chances. A `_below` field is a threshold on one shared draw."""

    pick_join: float = 0.15
    """An edit is about the join, if there is one."""
    pick_absent_join: float = 0.05
    """An edit is about the join, if there is none."""

    reshape_below: float = 0.2
    """The word gets other arities."""
    reorder_below: float = 0.55
    """Else a modifier gets another priority."""
    mutate_below: float = 0.7
    """Else its template is changed at random. Above this, the template is read off the target."""
    reshape_neighbour: float = 0.25
    """A second word is reshaped with the first."""
    only_reorder: float = 0.6
    """A change of priority is the whole edit."""
    reread_other: float = 0.5
    """If not, the template that is read anew is another word's."""
    keep_template: float = 0.2
    """After a change of shape or priority, no template is read anew."""

    move_word_below: float = 0.65
    """A change of priority moves one modifier."""
    turn_level_below: float = 0.8
    """Else it turns the level's grouping round."""
    move_level_below: float = 0.93
    """Else it moves the whole level. Above this, it moves a random half of the level."""
    groups_right: float = 0.4
    """A new level groups to the right."""

    narrow_with_join: float = 0.9
    """A reshaped word takes at most one argument a side, if there is a join."""
    narrow_without_join: float = 0.4
    """Likewise, if there is none."""
    fill_side: float = 0.4
    """A side takes as many arguments as it may."""
    guessed_actions: float = 0.7
    """A new primitive gets the actions that come with its word, and not none."""
    keep_level: float = 0.5
    """A reshaped modifier stays on its level."""

    read_exactly: float = 0.7
    """A template is read from the word's exact share of the target, if the lengths allow."""
    read_in_place: float = 0.4
    """Otherwise reading starts where that share starts, and not at a random action."""
    shorten: float = 0.5
    """What was read in that way is cut short."""
    insert_literal: float = 0.1
    """The new part of a mutated template is an action, and not an argument."""
    rotate: float = 0.5
    """A reordered template is rotated, and not reversed."""


SIZES, LOSSES, SCHEDULE, GUESSES, ODDS = Sizes(), Losses(), Schedule(), Guesses(), Odds()
