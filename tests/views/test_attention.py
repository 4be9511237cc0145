import numpy as np
import pytest

from mirage_jax.errors import InputError
from mirage_jax.probing.probes import Probe
from mirage_jax.views.attention import plot_attention

WEIGHTS = np.random.default_rng(0).random((2, 2, 5, 5))
PROBE = Probe(
    labels=("[x]", "$a$", "x", "$a$", "[x]"),
    parts=("grammar", "input", "input", "output", "output"),
    attention=WEIGHTS,
    hidden=np.zeros((2, 5, 8)),
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"layer 0": WEIGHTS[0].mean(0), "layer 1": WEIGHTS[1].mean(0)}),
        ({"layer": -1, "head": 0}, {"L1.H0": WEIGHTS[1, 0]}),
        (
            {"head": "all", "part": "input"},
            {f"L{i}.H{j}": WEIGHTS[i, j, 1:3, :3] for i, j in np.ndindex(2, 2)},
        ),
    ],
)
def test_each_panel_shows_the_weights_that_its_title_names(options, expected):
    *panels, _colour_bar = plot_attention(PROBE, **options).axes
    assert [axes.get_title() for axes in panels] == list(expected)
    for axes, weights in zip(panels, expected.values(), strict=True):
        assert np.array_equal(axes.images[0].get_array(), weights)
        assert not any(label.get_parse_math() for label in axes.get_xticklabels())


@pytest.mark.parametrize("options", [{"layer": 2}, {"head": "every"}, {"part": "inputs"}])
def test_a_panel_that_does_not_exist_is_refused(options):
    [(name, value)] = options.items()
    with pytest.raises(InputError, match=f"{name} {value!r}"):
        plot_attention(PROBE, **options)
