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
    slice: float = 2
    """What a slice costs beyond a whole argument."""
    lone_slice: float = 1.2
    """What a template of one slice costs beyond that. It must not undercut doing nothing."""
    further_word: float = 1.2
    """Each word of a pattern after the first."""
    copying: float = 10
    """The setting `@unknown copy`."""
    second_role: float = 4
    """Each phrase that has two readings."""
    groups_right: float = 0.2
    """Each schema that groups to the right."""
    wide_side: float = 1.5
    """Each side with two arguments."""
    misleading: float = 3
    """Each dropped argument, and each schema that does nothing. Both mislead a reader."""
    join: float = 2
    """The join. With it, an empty word or a prefix can pass for an infix."""
    join_repeat: float = 0.3
    """Each repeat of an argument in the join. Where it fits as well, a word should do that work."""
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
    side_by_side: float = 0.5
    """Under the exact loss, a right output from values that no schema puts together."""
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
    sure_chance: float = 0.7
    """From this chance on, most rounds of annealing leave the word a primitive."""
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

    repeat: float = 0.3
    """The word's template becomes a repetition of its arguments. Else the draw below decides."""
    repeat_in_place: float = 0.5
    """A modifier keeps its arities and its priority for that."""
    relieve_neighbour: float = 0.3
    """A second word stops repeating its own arguments at the same time."""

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


@dataclasses.dataclass(frozen=True)
class Assumptions:
    """When the repair search takes a word for a primitive before it has a rule.

    A score is the share of a word's examples that have an action, less that share elsewhere.
    """

    least_score: float = 0.3
    """The lowest score of a word's action."""
    rival_margin: float = 0.2
    """How far that may be behind the score of the action's best word."""
    faint: float = 0.6
    """If no score reaches this, as with many wrong labels, those two shrink in proportion."""
    copied: float = 0.15
    """The lowest score at which a word is taken to stand for itself."""
    fewest_uses: int = 3
    """The fewest examples from which any other action is guessed, or a final mark."""
    fewest_to_extend: int = 6
    """The fewest examples from which a run of several actions is guessed."""
    always: float = 0.75
    """The share of the examples with the first action that must have the whole run."""
    many_words: int = 60
    """In a larger vocabulary, all of them must."""
    often: float = 0.5
    """The share for a second, bolder try."""
    rare: float = 0.05
    """A small share of the examples. A word that is missing from fewer gets no guess, and among
    many copied words, one that is in fewer is copied too."""
    concatenating: float = 0.6
    """The search starts with the join if this share of the commands seems to use it."""
    open_vocabulary: int = 8
    """With this many words that stand for themselves, the grammar copies all unknown words."""


@dataclasses.dataclass(frozen=True)
class Repairs:
    """The course of the repair search."""

    shortest: int = 70
    """The shortest examples, which are in the working set."""
    others: int = 80
    """The examples of any length that are in it too."""
    counterexamples: int = 40
    """The missed examples that are added to it at a time."""
    sources: int = 16
    """The unexplained examples that a round reads rules off."""
    batches: int = 3
    """The rounds in a row without a gain, each on longer examples, that end the growth."""
    jitter: float = 0.3
    """By up to this share, chance changes the length by which those examples are ranked."""
    patterns: int = 40
    """The patterns for which a round looks for templates."""
    per_size: float = 0.1
    """What a unit of size costs a candidate in the ranking, against 1 for each source."""
    doubtful_side: float = 1.5
    """What it costs a candidate there to leave a side to the join, or to take in a final mark."""
    tried: int = 5
    """The best-ranked candidates that a round tries on the working set."""
    most_tried: int = 15
    """How many it tries while none gains."""
    screened: int = 5
    """The sources on which a candidate's priorities are tried first."""
    runner_up: float = 0.5
    """A round also takes the candidates that gain this share of what the best one does."""
    lost: int = 1
    """The explained examples that a small change to a rule may lose."""
    polished: int = 20
    """The explained examples on which such changes are tried first, and as many wrong ones."""
    sure_gain: float = 2.5
    """Before a smaller gain is taken, the present rules are polished."""
    fewest_mended: int = 3
    """A rule that gives known words another meaning must explain this many more examples."""
    small_rule: float = 12
    """A larger rule of several words must explain two examples, or it would only store one."""
    reorderings: int = 15
    """The steps, per modifier, of a walk among priorities."""
    torn_words: int = 3
    """The most words whose rules are torn out at once."""
    reorder_every: int = 4
    """One attempt in this many reorders and inlines the rules, and tears none out."""
    patience: int = 8
    """The attempts in a row without a gain that end the tearing out and growing again."""


@dataclasses.dataclass(frozen=True)
class Inlining:
    """When one rule is written into another although the grammar grows."""

    fewest_uses: int = 10
    """With fewer uses, it may be chance that a rule stands in only one place."""
    room_per_rule: float = 5
    """How much the description length may grow."""
    most_rules: int = 10
    """The most rules that one inlining makes."""


@dataclasses.dataclass(frozen=True)
class Efforts:
    """How the miner shares out its work. A unit is one word of a command that is run."""

    whole: float = 12e6
    """All the work of a search."""
    growth: float = 2e6
    """Growing a grammar from one start."""
    other_reading: float = 0.4e6
    """The same under each further choice of settings."""
    rebuilding: float = 1.5e6
    """Tearing rules out of a grammar and growing others."""
    annealing: float = 3e6
    """The annealed search."""
    first_annealing: float = 0.7e6
    """A first stretch of it, which shows whether it suits the language."""
    second_try: float = 0.6e6
    """Growing once more from the first start, if that came close."""
    sifted: float = 4e6
    """The search on the plausible examples alone, if most labels seem wrong."""
    factoring: float = 0.6e6
    """Trying keywords as primitives."""
    tidying: float = 0.7e6
    """Making a result plainer."""
    few_examples: int = 120
    """With fewer examples than this, annealing is tried even if all are explained."""
    fewest_examples: int = 25
    """With more than this, and all explained, annealing gets only the work of a second try."""
    most_rules_of_a_word: int = 3
    """If a word is in more rules than this, annealing is tried even if all are explained."""
    starts_before_annealing: int = 2
    """The further starts of the repair search that come before annealing."""
    close: float = 0.35
    """A grammar with fewer wrong than this share is rebuilt before other starts are tried."""
    clearly_better: float = 0.25
    """The search goes on under other settings than its first if they explain this much more."""
    far_off: float = 0.7
    """With more than this share wrong, other settings are tried before other starts are."""


ASSUMPTIONS, REPAIRS, INLINING, EFFORTS = Assumptions(), Repairs(), Inlining(), Efforts()
SIZES, LOSSES, SCHEDULE, GUESSES, ODDS = Sizes(), Losses(), Schedule(), Guesses(), Odds()
