import itertools

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.experiments.random_grammars import to_grammar
from mirage_jax.grammar import stepper
from mirage_jax.system1.data import buffer, sampler, sequences, step_rule, tasks, vocab


def rows(config, count):
    def one(key):
        arrays = sampler.sample_grammar(key, config)
        return arrays, sequences.sample_row(jax.random.fold_in(key, 1), arrays, config)

    drawn = jax.device_get(jax.jit(jax.vmap(one))(jax.random.split(jax.random.key(0), count)))
    return [jax.tree.map(lambda x, g=g: x[g], drawn) for g in range(count)]


@pytest.fixture(scope="module")
def papers_rows():
    return rows(mirage.preset("paper"), 100)


def examples(arrays, row):
    """Each example's items for the oracle, its tokens, and its target."""
    grammar = to_grammar(arrays, np.zeros((16, 1), int))
    keywords = {
        vocab.MOD + arrays.modifier_S[int(k.modifier[1:])]: k for k in grammar.lexicon.keywords
    }
    for k in range(row.inputs.example.max() + 1):
        tokens, target = (side.tokens[side.example == k].tolist() for side in row[1:])
        assert tokens[-1] == vocab.EOS
        yield [keywords.get(token) for token in tokens[:-1]], tokens, target


def test_array_labels_equal_the_oracles():
    lengths, stuck = [], 0
    for arrays, row in rows(mirage.preset("base", reads_patterns=False), 600):
        for items, tokens, target in examples(arrays, row):
            expected = list(tokens)
            for i in stepper.settled(items):
                expected[i] = vocab.SC + arrays.name_S[int(items[i].modifier[1:])]
            assert target == expected
            lengths.append(len(items))
            stuck += any(items) and target == tokens
    assert (len(lengths), min(lengths)) == (600 * 8, 1)
    assert 50 < max(lengths) <= 64
    assert stuck > 10


def test_the_papers_inputs_are_two_deep(papers_rows):
    depths = set()
    for arrays, row in papers_rows:
        grammar = to_grammar(arrays, np.zeros((16, 1), int))
        for items, _, _ in examples(arrays, row):
            shapes = stepper.parse(grammar.syntax, tuple(items)).shapes
            assert shapes[-1] == (None,)
            depths.add(len(shapes) - 1)
            priorities = sorted(item.priority for item in items if item)
            assert priorities.count(priorities[0]) == 1
    assert depths == {1, 2}


def test_the_papers_rows_hold_whole_examples_under_distinct_priorities(papers_rows):
    for arrays, row in papers_rows:
        assert len(set(arrays.priority_S.tolist())) == vocab.SLOTS
        assert (row.inputs.tokens == vocab.EOS).sum() == row.inputs.example.max() + 1
        assert (row.targets.tokens[row.inputs.example < 0] == vocab.PAD).all()


def test_chains_show_every_pair_of_facing_sides_at_every_distance():
    seen = set()
    for arrays, row in rows(mirage.preset("base"), 600):
        slot_of = {vocab.MOD + m: s for s, m in enumerate(arrays.modifier_S[: arrays.count])}
        tokens, example = row.inputs
        assert (tokens == vocab.EOS).sum() == 8
        for i, j in itertools.pairwise(np.flatnonzero(tokens >= vocab.MOD)):
            if example[i] == example[j]:
                left, right = slot_of[tokens[i]], slot_of[tokens[j]]
                seen.add((arrays.after_S[left], j - i - 1, arrays.before_S[right]))
    sides = (0, 1, 2, step_rule.INNER)
    assert seen >= set(itertools.product(sides, range(4), sides))


def test_blanked_priorities_leave_no_trace_in_the_context(papers_rows):
    arrays, _ = papers_rows[0]
    for name in ("base", "paper"):
        config = mirage.preset(name, blank_priorities=True)
        other = arrays._replace(priority_S=15 - arrays.priority_S)
        for model, same in ((config.model, True), (mirage.preset(name).model, False)):
            slots = (sequences.grammar_tokens(x, model) for x in (arrays, other))
            assert np.array_equal(*slots) == same


def test_the_buffer_draws_by_one_over_uses_plus_smoothing():
    state = buffer.Buffer(np.arange(4, dtype=np.int32), np.array([0, 1, 7, -1]), 0)
    after, drawn = jax.jit(lambda: buffer.draw(state, jax.random.key(0), 20_000, smoothing=0.5))()
    assert np.bincount(drawn, minlength=4).tolist() == (after.uses_B - state.uses_B).tolist()
    weights = np.array([1 / 0.5, 1 / 1.5, 1 / 7.5, 0])
    shares = np.asarray(after.uses_B - state.uses_B) / 20_000
    assert shares == pytest.approx(weights / weights.sum(), abs=0.01)


def test_the_buffer_replaces_its_oldest_grammars_at_its_interval():
    config = mirage.preset("base", buffer_size=3, refresh_count=2, refresh_every=2)
    refresh = jax.jit(buffer.refresh, static_argnums=4)
    state, seen = jax.jit(buffer.empty, static_argnums=0)(config), []
    for step in range(3):
        state = jax.device_get(refresh(state, jax.random.key(step), step, 16, config))
        seen.append(state.uses_B.tolist())
        state = state._replace(uses_B=state.uses_B + (state.uses_B >= 0))
    assert seen == [[0, 0, -1], [1, 1, -1], [0, 2, 0]]


@pytest.mark.parametrize(("size", "cursor"), [(3, 2), (4, 2)])
def test_new_grammars_are_written_in_order_from_the_cursor(monkeypatch, size, cursor):
    config, key = mirage.preset("base", buffer_size=size, refresh_count=2), jax.random.key(0)
    monkeypatch.setattr(buffer, "sample_grammar", lambda key, *_: jax.random.key_data(key) % 200)
    empty = buffer.Buffer(np.zeros((size, 2), np.uint32), np.full(size, -1), cursor)
    written = np.asarray(jax.jit(lambda: buffer.refresh(empty, key, 0, 16, config))().grammars)
    expected = np.zeros_like(written)
    expected[[cursor, (cursor + 1) % size]] = jax.random.key_data(jax.random.split(key)) % 200
    assert written.tolist() == expected.tolist()


def test_unseen_grammars_are_the_same_when_they_are_drawn_in_parts(monkeypatch):
    monkeypatch.setattr(sequences, "sample_row", lambda key, *_: jax.random.key_data(key))
    task = mirage.MetaTask(mirage.preset("tiny"))
    whole = task.unseen(0, 4)
    monkeypatch.setattr(tasks, "_ROWS_AT_ONCE", 2)
    jax.tree.map(np.testing.assert_array_equal, whole, task.unseen(0, 4))
