"""Tasks that the miner learns by fitting a skeleton. Each is tested beyond its training pairs."""

import random

import pytest

import mirage_jax as mirage
from mirage_jax.languages import expression_languages, modifier_languages
from mirage_jax.system2.search import priorities
from mirage_jax.system2.search.moves import folding, refitting
from tests.system2.states import commands, state_of

WORDS = "a -> A\nb -> B\nc -> C\nd -> D\ne -> E\nf -> F\n"
PROMPT = "read the list below and then write the list out as it asks :"
TASKS = {
    "brackets around formulas": (
        "@unknown numbers\n< $1 > -> $1\n@1 $1 less $2 -> $(($1 - $2) % 5)\n"
        "@2 $1 by $2 -> $($1 * $2 % 5)",
        commands("{} less {}", "{} by {}", "< {} less {} > by 2", "{} less {} by 3", words="01234")
        + commands(
            "1 less < {} less {} >", "4 by < {} by {} >", "{} less {} less 2", words="01234"
        ),
        "2 by < 1 less < 4 less 2 > less 1 > less 3",
    ),
    "a rule that reaches into its argument": (
        WORDS + "@2 $1 on $2 -> $1 ON $2\n@1 $1 saw $2 -> $1 SAW $2\n"
        "@1 flip $1 saw $2 -> $2 SEEN $1",
        commands(
            "{} saw {}", "flip {} saw {}", "flip {} saw {} on a", "{} saw b on {}", words="abcdef"
        )
        + commands("flip {} saw c on {} on d", words="abcdef"),
        "flip a on b saw c",
    ),
    "a shared first word": (
        WORDS + "@2 $1 at $2 -> $1 $2\n@2 $1 and at $2 -> $1 $1[0] $2\n@1 $1 then $2 -> $1 $2",
        [
            f"{first} at {rest}"
            for first in "def"
            for rest in commands(
                "{}", "{} and at {}", "{} then d at {}", "{} then e at {} and at {}"
            )
        ],
        "d at a and at b and at c and at a",
    ),
    "a long prompt": (
        WORDS + f"@3 $1 twice -> $1 $1\n@2 $1 and $2 -> $1 $2\n@1 {PROMPT} $1 -> $1",
        commands(*(f"{PROMPT} {x}" for x in ("{}", "{} twice", "{} and {}", "{} and {} twice"))),
        f"{PROMPT} a twice and b twice and c",
    ),
}


@pytest.mark.parametrize("step", [1, -1], ids=["as written", "mirrored"])
@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_learned_in_either_direction(mine, name, step):
    text, study, query = TASKS[name]
    truth = mirage.parse_grammar(text)
    pairs = mirage.as_pairs(
        (x.split()[::step], mirage.interpret(truth, x)) for x in [*study, query]
    )
    assert mirage.check(mine(pairs[:-1]), pairs).share == 1


@pytest.mark.parametrize(
    "make", [expression_languages.list_operations, expression_languages.boolean_expressions]
)
def test_operators_are_learned_though_no_pair_shows_one_alone(mine, make):
    task = make(0, study=200, queries=30)
    assert mirage.check(mine(task.study), task.queries).share == 1


def test_brackets_that_a_first_guess_folds_into_keywords_are_found_all_the_same(public_data):
    train, test = (
        mirage.read_pairs(public_data / f"user_tasks/clock/{x}.tsv") for x in ("train", "test")
    )
    grammar = mirage.induce(random.Random(10_002).sample(train, len(train)), seed=10_002)
    assert mirage.check(grammar, test).share == 1


def test_mirrored_scan_is_learned_from_its_short_commands(mine):
    split = mirage.load_split("length")
    study, queries = map(modifier_languages.mirrored, (split.train[::8], split.test[::20]))
    assert mirage.check(mine(study), queries).share == 1


def test_refit_gives_two_keywords_cases_on_one_class():
    plain = WORDS + "@1 $1 x -> $1\n@1 $1 y -> $1\n@0 $1 then $2 -> $1 $2"
    truth = "".join(f"{x} -> {x.upper()}{' @soft' * (x < 'd')}\n" for x in "abcdef")
    truth += "@1 $1 x -> $1 X\n@1 $1@soft x -> $1 XS\n@1 $1 y -> $1 Y\n@1 $1@soft y -> $1 YS"
    truth += "\n@0 $1 then $2 -> $1 $2"
    state = state_of(plain, truth, commands("{} x then {}", "{} then {} y", words="abcdef"))
    while refitting.refit(state):
        pass
    assert not state.wrong and len(state.hypothesis.classes) == 1


def test_shift_moves_a_keyword_and_refits_it_at_once():
    start = WORDS + "@2 $1 then $2 -> $1 $2\n@3 $1 again -> $1"
    truth = WORDS + "@2 $1 then $2 -> $1 $2\n@1 $1 again -> $1 $1"
    state = state_of(start, truth, commands("{} then {}", "{} then {} again"))
    assert not refitting.relevel(state)
    assert refitting.shift(state) and not state.wrong


def test_a_repeated_part_is_counted_from_the_near_end():
    far = WORDS + "@2 $1 then $2 -> $1 $2\n@1 $1 it -> $1 $1[1]"
    state = state_of(far, far, commands("{} then {} then {} it"))
    assert priorities.nearest(state)
    assert mirage.interpret(state.hypothesis.grammar(), "a then b then c then d it")[-1] == "C"


def test_fold_turns_a_rule_for_two_links_into_one_for_any_number():
    two = WORDS + "@1 $1 at $2 -> $1 $2\n@1 $1 at $2 and $3 -> $1 $2 $1 $3"
    state = state_of(two, two, commands("{} at {}", "{} at {} and {}"))
    assert folding.fold(state)
    assert mirage.interpret(state.hypothesis.grammar(), "a at b and c and b") == tuple("ABACAB")
