"""The searches here are stand-ins that return given grammars, so only the verdict is tested."""

import dataclasses
import itertools
import math
import random
import types

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.languages import modifier_languages
from mirage_jax.system2 import effort
from mirage_jax.system2.induction import induce_with_verdict
from mirage_jax.system2.verdict import held_out, judge

PAIRS = [*random.Random(0).sample(scan.all_pairs()[102:], 400), mirage.Pair("jump", "I_JUMP")]
ALWAYS_TRUE = mirage.parse_grammar("@unknown copy\n@1 $1 or $2 -> T\n@1 $1 xor $2 -> T")


@pytest.fixture
def searches(monkeypatch):
    """Makes the miner return the given grammars in turn, each after `seconds` on a false clock."""
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(effort, "time", types.SimpleNamespace(monotonic=lambda: clock.now))

    def install(*grammars, seconds=1):
        calls = []

        def search(miner, pairs):
            calls.append(types.SimpleNamespace(miner=miner, pairs=pairs))
            with effort.Effort(miner.time_budget) as spent:
                clock.now += seconds
                assert spent.is_spent == (clock.now > (miner.time_budget or math.inf))
            return grammars[len(calls) - 1]

        monkeypatch.setattr(mirage.Miner, "__call__", search)
        return calls

    return install


def without(grammar, modifier):
    schemas = [schema for schema in grammar.schemas if schema.modifier != modifier]
    return dataclasses.replace(grammar, schemas=schemas)


def with_new_word(grammar):
    """Pairs, a seed that holds out the only one with `again`, and a grammar that knows the word."""
    pairs = [*PAIRS, mirage.Pair("jump again", "I_JUMP I_JUMP")]
    seed = next(i for i in range(999) if pairs[-1] in held_out.hold_out(pairs, i).drawn)
    return pairs, seed, mirage.parse_grammar(f"{grammar}@2 $1 again -> $1 $1")


def parities(count):
    """Half of the outputs are T and half are F, but for a few more T."""
    rng = random.Random(0)
    return [(f"p{i} {rng.choice(['or', 'xor'])} q{i}", "TF"[i % 15 < 7]) for i in range(count)]


def test_a_tenth_and_the_longest_are_held_out_by_command_in_any_order():
    pairs = [*PAIRS, *(mirage.Pair(pair.command, "OTHER") for pair in PAIRS)]
    seen, drawn, longest = held_out.hold_out(pairs, 3)
    assert (len({pair.command for pair in drawn}), len(drawn), len(longest)) == (40, 80, 40)
    assert sorted(map(str, {*seen, *drawn, *longest})) == sorted(map(str, pairs))
    assert set(seen).isdisjoint(drawn + longest)
    assert min(len(x.command) for x in longest) >= max(len(x.command) for x in seen)
    assert held_out.hold_out(pairs[::-1], 3) == (seen[::-1], drawn[::-1], longest[::-1])
    assert held_out.hold_out(pairs, 4).drawn != drawn
    assert [*map(len, held_out.hold_out(scan.all_pairs(), 0)[1:])] == [300, 100]
    assert held_out.hold_out(PAIRS[:99] * 5, 0) == (PAIRS[:99] * 5, [], [])


@pytest.mark.parametrize(
    ("form", "count", "spared"), [("w{}", 20, True), ("w{}", 200, False), ("{}/1", 20, False)]
)
def test_a_command_without_a_space_is_spared_only_as_a_rare_definition(form, count, spared):
    pairs = [*PAIRS, *(mirage.Pair(form.format(i), "W") for i in range(count))]
    drawn = [pair for seed in range(5) for pair in held_out.hold_out(pairs, seed).drawn]
    assert all(pair.command[1:] for pair in drawn) == spared


def test_many_definitions_are_spared_if_longer_commands_use_their_words():
    pairs = mirage.as_pairs((f"w{i}{rest}", "W") for i in range(200) for rest in ("", " again"))
    assert all(pair.command[1:] for pair in held_out.hold_out(pairs, 0).drawn)


def test_a_search_that_misses_the_longest_commands_is_told_on(searches):
    pairs = [(f"w{i}" + " x" * n, f"w{i}" + " X" * n) for i in range(38) for n in range(1, 6)]
    pairs += [(f"w{i}" + " x" * 6, "TOO MANY") for i in range(3)]
    searches(*[mirage.parse_grammar("@unknown copy\n@1 $1 x -> $1 X")] * 2)
    verdict = induce_with_verdict(pairs)
    assert verdict.summary()[-1].endswith("held out too, it gets 6 of 9 pairs (66.6%).")
    assert "33% of the longest commands were missed" in verdict.warnings[0]


def test_a_grammar_that_lacks_nothing_is_kept_after_one_search(searches, scan_grammar):
    calls = searches(scan_grammar)
    verdict = induce_with_verdict(PAIRS)
    assert [call.pairs for call in calls] == [held_out.hold_out(PAIRS, 0).seen]
    assert (verdict.grammar, verdict.fit.share, verdict.warnings) == (scan_grammar, 1, [])
    assert "held out from its search, it gets 40 of 40 pairs" in str(verdict)
    assert verdict.estimate.constant.explained == 0


def test_wrong_labels_bring_a_warning_but_no_second_search(searches, scan_grammar, caplog):
    calls = searches(scan_grammar)
    assert mirage.induce(modifier_languages.with_wrong_outputs(PAIRS, 0.2, seed=0)) == scan_grammar
    assert len(calls) == 1
    assert "the task is not learned" in caplog.text


def test_a_held_out_miss_leads_to_a_second_search_and_the_estimate_says_so(searches, scan_grammar):
    pairs, seed, better = with_new_word(scan_grammar)
    calls = searches(scan_grammar, better)
    verdict = induce_with_verdict(pairs, seed=seed)
    assert (len(calls), verdict.grammar) == (2, better)
    assert (verdict.fit.share, verdict.estimate.held_out.explained) == (1, 39)
    assert "held out from the first search" in str(verdict)


def test_no_warning_speaks_of_a_grammar_that_a_second_search_replaced(searches, scan_grammar):
    seen = held_out.hold_out(PAIRS, 0).seen
    stored = mirage.Grammar({" ".join(x.command): x.actions for x in seen})
    searches(stored, scan_grammar)
    verdict = induce_with_verdict(PAIRS, start_from=stored)
    assert (verdict.grammar, verdict.estimate.held_out.explained) == (scan_grammar, 0)
    assert (verdict.warnings, verdict.refusal(0.5)) == ([], None)


def test_a_second_search_that_does_no_better_is_set_aside(searches, scan_grammar):
    pairs, seed, _ = with_new_word(scan_grammar)
    calls = searches(scan_grammar, without(scan_grammar, "twice"))
    verdict = induce_with_verdict(pairs, seed=seed)
    assert (len(calls), verdict.grammar) == (2, scan_grammar)
    assert verdict.estimate.of_final_grammar


@pytest.mark.parametrize(
    ("seconds", "count", "ran_out_at"), [(4, 2, None), (6, 2, 10), (11, 1, 10)]
)
def test_the_time_budget_caps_both_searches(searches, scan_grammar, seconds, count, ran_out_at):
    pairs, seed, better = with_new_word(scan_grammar)
    calls = searches(scan_grammar, better, seconds=seconds)
    verdict = induce_with_verdict(pairs, seed=seed, time_budget=10)
    assert (len(calls), verdict.ran_out_at) == (count, ran_out_at)
    assert ("time budget of 10 s" in str(verdict)) == bool(ran_out_at)


def test_by_default_no_clock_stops_a_search(searches, scan_grammar):
    searches(scan_grammar, seconds=10**9)
    verdict = induce_with_verdict(PAIRS)
    assert (verdict.ran_out_at, verdict.warnings) == (None, [])


@pytest.mark.parametrize(("seconds", "blames_the_language"), [(1, True), (31, False)])
def test_a_refusal_blames_the_time_if_it_ran_out(searches, seconds, blames_the_language):
    searches(mirage.Grammar({}), seconds=seconds)
    with pytest.raises(mirage.InductionError, match="explains 0 of 401 pairs") as error:
        mirage.induce(PAIRS, time_budget=30)
    assert ("Mirage learns" in str(error.value)) == blames_the_language
    assert ("time budget of 30 s ran out" in str(error.value)) != blames_the_language


@pytest.mark.parametrize(
    ("command", "output", "reason"),
    [
        ("May {0} , 2006", "2006-05-{0}", "Each output is one token"),
        ("walk{1} PAST", "walk{1}ed", "depend on the letters"),
        ("e v {2} PL", "e v {2} l e r", "depend on the letters"),
        ("{2}", "is it {0}", "columns may be swapped"),
        ("{0} squared", "{0}00", "time budget of 30 s ran out"),
    ],
)
def test_a_reason_in_the_data_goes_before_the_time(searches, command, output, reason):
    searches(mirage.Grammar({}), seconds=31)
    fields = [
        (i, word, "lrvt"[i % 4]) for i, word in enumerate(modifier_languages.SYLLABLES[:60], 1)
    ]
    with pytest.raises(mirage.InductionError, match=reason) as error:
        mirage.induce([(command.format(*x), output.format(*x)) for x in fields], time_budget=30)
    assert ("time" in str(error.value)) == ("time" in reason)


@pytest.mark.parametrize("count", [60, 300])
def test_a_grammar_at_chance_is_refused_unless_min_fit_is_0(searches, count):
    searches(ALWAYS_TRUE, ALWAYS_TRUE, ALWAYS_TRUE, ALWAYS_TRUE)
    with pytest.raises(mirage.InductionError, match="not clearly better than always answering 'T'"):
        mirage.induce(parities(count))
    assert mirage.induce(parities(count), min_fit=0) == ALWAYS_TRUE


def test_a_flawless_grammar_is_not_refused_beside_a_strong_constant(searches):
    grammar = mirage.parse_grammar("@unknown copy\n@1 $1 or $2 -> T\n@1 $1 nor $2 -> F")
    searches(grammar, grammar)
    pairs = [(f"p{i} or q", "T") if i % 10 else (f"p{i} nor q", "F") for i in range(100)]
    assert mirage.induce(pairs) == grammar
    assert mirage.induce(pairs[1:4]).schemas == grammar.schemas[1:]


def test_an_extractor_of_your_own_is_called_once_on_all_pairs(scan_grammar):
    calls = []
    verdict = induce_with_verdict(PAIRS, lambda pairs: calls.append(pairs) or scan_grammar)
    assert (calls, verdict.estimate) == ([PAIRS], None)


def test_misses_are_summed_up_by_the_words_that_they_share(scan_grammar):
    verdict = induce_with_verdict(PAIRS, lambda _: without(scan_grammar, "opposite"))
    count = sum("opposite" in pair.command for pair in PAIRS)
    heading, *examples = verdict.miss_lines("f.tsv")
    assert heading == f"All {count} misses contain 'opposite'; no right answer does. For example:"
    assert len(examples) == 3
    assert all(x.startswith("  f.tsv:") and "unknown word 'opposite'" in x for x in examples)
    assert len([*verdict.miss_lines(all_misses=True)]) == 1 + count


def test_two_words_can_be_to_blame_and_wrong_labels_share_none(scan_grammar):
    phrase = ("run", "around")
    pairs = [
        (command, "X" if phrase in itertools.pairwise(command) else actions)
        for command, actions in modifier_languages.with_wrong_outputs(PAIRS, 0.01, seed=0)
    ]
    verdict = induce_with_verdict(pairs, lambda _: scan_grammar)
    assert [group.words for group in verdict.miss_groups] == [phrase, ()]
    noisy = modifier_languages.with_wrong_outputs(PAIRS, 0.1, seed=0)
    assert [group.words for group in judge(scan_grammar, noisy).miss_groups] == [()]
    miss = next(verdict.misses())
    assert miss.output == mirage.interpret(scan_grammar, miss.pair.command) != miss.pair.actions


def test_a_few_misses_bring_a_warning_only_if_they_share_words(scan_grammar):
    gap = [mirage.Pair(f"{verb} again", "OTHER") for verb in ("jump", "run", "walk", "look")]
    gap += [mirage.Pair("jump left again", "OTHER")]
    wrong_labels = [mirage.Pair(pair.command, "OTHER") for pair in PAIRS[:6]]

    def warnings(misses):
        return judge(scan_grammar, [*PAIRS[6:] * 2, *misses]).warnings

    assert warnings([]) == warnings(wrong_labels) == warnings(wrong_labels + gap[:2]) == []
    for misses in (gap[:2], wrong_labels + gap):
        [warning] = warnings(misses)
        assert warning.endswith("Expect wrong answers to commands with 'again'.")


def test_the_start_and_the_settings_reach_the_miner_and_no_other(searches, scan_grammar):
    given = {"start_from": scan_grammar, "split": "punctuation", "case": "ignore"}
    for extractor in ("miner", mirage.Miner(seed=5)):
        calls = searches(scan_grammar)
        assert mirage.induce(PAIRS[:2], extractor, **given) == scan_grammar
        assert {name: getattr(calls[0].miner, name) for name in given} == given
    for extractor, name in itertools.product(("cscg", lambda _: scan_grammar), given):
        with pytest.raises(mirage.InputError, match=f"`{name}` goes with the miner"):
            mirage.induce(PAIRS, extractor, **{name: given[name]})
    with pytest.raises(mirage.InputError, match="only the default miner"):
        mirage.induce(PAIRS, "greedy", start_from=scan_grammar)
    for name, cause in (("start_from", "Grammar"), ("split", "@split"), ("case", "@case")):
        with pytest.raises(mirage.InputError, match=cause):
            mirage.induce(PAIRS, **{name: "other"})


def test_a_keyword_class_of_numbers_gets_a_warning():
    grammar = mirage.parse_grammar("@keywords n\na -> A\n1 -> 1 @n\n2 -> 2 @n\n@1 $1 $2@n -> $2 $1")
    [warning] = judge(grammar, mirage.as_pairs([("a 1", "1 A"), ("a 2", "2 A")])).warnings
    assert "the class @n lists numbers" in warning
