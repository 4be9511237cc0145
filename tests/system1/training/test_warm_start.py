import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints, warm_start


@pytest.fixture(scope="module")
def base():
    return checkpoints.load("base")


def test_a_new_run_takes_the_config_of_its_source_unless_it_has_a_preset(tmp_path):
    assert mirage.configure(tmp_path, init_from="paper", seed=3) == mirage.preset("paper", seed=3)
    assert mirage.configure(tmp_path, "tiny", init_from="paper").model.width == 32
    with pytest.raises(mirage.CheckpointError, match="bsae: no such checkpoint"):
        mirage.configure(tmp_path, init_from="bsae")


def test_the_weights_carry_over_and_new_tokens_start_untrained(base):
    known = base.config.model.vocab_size
    model = base.config.replace(vocab_size=known + 2, input_loss=False).model
    params = warm_start.params_from(base, model, {"embedding": np.ones((known + 2, model.width))})
    assert params["embedding"][known:].tolist() == [[1] * model.width] * 2
    kept = params | {"embedding": params["embedding"][:known]}
    jax.tree.map(np.testing.assert_array_equal, kept, base.params())


@pytest.mark.parametrize(
    "setting", [{"width": 32}, {"bias_scale": 1.0}, {"looped": True}, {"grammar_layers": 0}]
)
def test_a_network_in_which_the_weights_mean_something_else_is_refused(base, setting):
    [(name, value)] = setting.items()
    with pytest.raises(mirage.CheckpointError, match=f"{name} is .* there and {value} here"):
        warm_start.params_from(base, base.config.replace(**setting).model, None)
