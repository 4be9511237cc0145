import random

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.experiments.random_grammars import sampled_episode
from mirage_jax.languages import modifier_languages

DAX = [("dax", "R"), ("lug", "B"), ("dax fep", "R R R"), ("lug fep", "B B B")]


def share(grammar, pairs):
    return mirage.check(grammar, pairs).share


@pytest.mark.parametrize("name", scan.SPLITS[1:])
def test_the_miner_learns_every_official_split(public_data, mine, name):
    split = scan.load_split(name, public_data / "scan")
    assert share(mine(split.train), split.test[::5]) == 1


def test_the_miner_learns_miniscan(public_data):
    train, test = (mirage.read_pairs(public_data / f"miniscan/{x}.tsv") for x in ("train", "test"))
    assert share(mirage.induce(train), test) == 1


def test_a_hundred_pairs_give_scan(mine):
    assert share(mine(random.Random(0).sample(scan.all_pairs(), 100)), scan.all_pairs()[::7]) == 1


def test_postfixes_that_outnumber_the_primitives_are_learned(mine):
    """Some words then look like nouns and like determiners at once."""
    rng = random.Random(0)

    def pair(parts):
        words = [
            f"n{rng.randrange(20)}" + f" p{rng.randrange(40)}" * (rng.random() < 0.7)
            for _ in range(parts)
        ]
        return " and ".join(words), " ".join(words).upper()

    pairs = mirage.as_pairs(pair(rng.randint(1, 4)) for _ in range(150))
    assert share(mine(pairs), pairs) == 1


def test_a_given_keyword_stays_though_no_pair_has_it():
    start = mirage.parse_grammar("dax -> R\n@1 $1 kiki $2 -> $2 $1")
    grammar = mirage.induce(DAX, start_from=start)
    assert (share(grammar, DAX), mirage.interpret(grammar, "dax kiki lug")) == (1, ("B", "R"))


def test_the_unexplained_pairs_are_the_wrong_labels(mine):
    truth = mirage.parse_grammar("a -> A\nb -> B\nc -> C\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1")
    parts = [word + " x" * count for word in "abc" for count in range(3)]
    commands = parts + [f"{first} y {second}" for first in parts for second in parts]
    clean = mirage.as_pairs((x, mirage.interpret(truth, x)) for x in commands)
    noisy = modifier_languages.with_wrong_outputs(clean, 0.1, seed=0)
    wrong = [b for a, b in zip(clean, noisy, strict=True) if a != b]
    assert wrong and list(mirage.check(mine(noisy), noisy).unexplained) == wrong


@pytest.mark.parametrize(
    ("make", "count", "needed"),
    [
        (modifier_languages.few_shot_episode, 5, 0.9),
        (modifier_languages.deep_episode, 2, 0.99),
        (sampled_episode, 2, 0.99),
    ],
)
def test_the_miner_learns_made_up_languages(mine, make, count, needed):
    shares = [share(mine(e.study), e.queries) for e in map(make, range(count))]
    assert sum(shares) / count >= needed


def test_long_primitives_literals_and_wide_schemas_are_recovered(mine):
    truth = mirage.parse_grammar(
        "a -> A X\nb -> B\nc -> C X C\n@2 $1 $2 mix -> $2 $1 $2\n@1 say $1 -> OPEN $1 CLOSE"
    )
    rng = random.Random(0)
    pairs = modifier_languages.labelled(
        truth, lambda: modifier_languages.random_command(rng, truth, 3), 100
    )
    deeper = modifier_languages.labelled(
        truth, lambda: modifier_languages.random_command(rng, truth, 5), 100
    )
    assert share(mine(pairs), deeper) == 1


def test_hundreds_of_primitives_are_learned():
    rng = random.Random(0)
    schemas = mirage.parse_grammar("a -> A\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1").schemas
    truth = mirage.Grammar({f"w{i}": (f"A{i}",) for i in range(400)}, schemas)
    pairs = modifier_languages.labelled(
        truth, lambda: modifier_languages.random_command(rng, truth, 2), 3000
    )
    grammar = mirage.induce(pairs)
    assert (grammar.primitives, share(grammar, pairs)) == (truth.primitives, 1)
    assert {x.template for x in grammar.schemas} == {x.template for x in schemas}


@pytest.mark.parametrize(
    "pairs",
    [
        [
            ("the cat sleeps", "le chat dort"),
            ("dogs bark", "les chiens aboient"),
            ("hi you", "salut"),
        ],
        [(f"sentence{i}", f"x{7**i % 101} y{5**i % 103}") for i in range(50)],
        modifier_languages.with_wrong_outputs(scan.all_pairs()[::40], 1.0, seed=0),
    ],
    ids=["natural language", "unsegmented text", "shuffled"],
)
def test_data_without_a_grammar_is_refused_and_not_memorized(pairs, short_searches):
    with pytest.raises(mirage.InductionError):
        mirage.induce(pairs)


def test_no_pairs_give_no_rules():
    assert mirage.Miner()([]) == mirage.Grammar({})


def test_a_spent_budget_is_reported(caplog):
    mirage.Miner(time_budget=1e-10)(scan.all_pairs()[:99])
    assert "time budget" in caplog.text


def test_the_papers_repair_test_learns_miniscan(public_data):
    train, test = (mirage.read_pairs(public_data / f"miniscan/{x}.tsv") for x in ("train", "test"))
    assert share(mirage.induce(train, "greedy"), test) == 1


def test_a_proposer_can_suggest_patterns_and_classes():
    truth = mirage.parse_grammar("""
        @keywords verb
        @1 $1 $2@verb to $3 -> $2 $3 $1
        a -> A
        b -> B
        runs -> RUN @verb
        hops -> HOP @verb
    """)
    commands = [f"{x} {verb} to {y}" for x in "ab" for verb in ("runs", "hops") for y in "ab"]
    pairs = mirage.as_pairs((x, mirage.interpret(truth, x)) for x in commands)
    learned = mirage.Miner(proposer=lambda grammar, pair, rng: [truth])(pairs)
    [(name, verbs)] = learned.classes.items()
    assert verbs == ("hops", "runs")
    assert list(map(str, learned.schemas)) == [f"@1 $1 $2@{name} to $3 -> $2 $3 $1"]
    assert share(learned, pairs) == 1


def test_the_proposer_and_the_extractor_can_be_replaced(short_searches):
    def doubling(grammar, pair, rng):
        yield grammar.with_schemas(mirage.Schema("fep", 1, 0, (0, 0)))

    def tripling(grammar, pair, rng):
        yield grammar.with_schemas(mirage.Schema("fep", 1, 0, (0, 0, 0)))

    for strategy in ("anneal", "greedy"):
        assert (
            share(mirage.induce(DAX, mirage.Miner(strategy=strategy, proposer=tripling)), DAX) == 1
        )
        assert (
            share(mirage.Miner(strategy=strategy, proposer=doubling)(mirage.as_pairs(DAX)), DAX) < 1
        )
    own = mirage.parse_grammar("dax -> R\nlug -> B\n@7 $1 fep -> $1 $1 $1")
    assert mirage.induce(DAX, lambda pairs: own) == own
