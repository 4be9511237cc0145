import mirage_jax as mirage
from mirage_jax.experiments import ladder


def test_the_ladder_leads_from_paper_to_base():
    rungs = list(ladder.rungs(steps=8, seed=3))
    own = {"seed": 3, "log_every": 100, "save_every": 500}
    assert rungs[0].config == mirage.preset("paper", width=64, layers=4, steps=4, **own)
    assert rungs[-2].config == mirage.preset("base", steps=8, curriculum=0.05, **own)
    assert rungs[-1].config == rungs[-3].config.replace(looped=True)
    for structured, random in (rungs[:2], rungs[-3:-1]):
        assert random.config == structured.config.replace(initial_weights="random")
    assert len({rung.config for rung in rungs}) == len(rungs)
