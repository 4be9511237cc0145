import dataclasses
import itertools

import numpy as np
import pytest

from mirage_jax import InputError, Probe, plot_attention

WEIGHTS = np.random.default_rng(0).random((2, 2, 5, 5))
PROBE = Probe(
    **dict.fromkeys(("states", "inputs", "outputs", "targets", "margins", "slots")),
    grammar=slice(0, 1),
    input=slice(1, 3),
    output=slice(3, 5),
    labels=("[x]", "$a$", "x", "$a$", "[x]"),
    activations={"attention": WEIGHTS},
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


def test_long_labels_stay_inside_the_picture_and_clear_of_other_panels():
    probe = dataclasses.replace(PROBE, labels=("W" * 20, *PROBE.labels[1:]))
    figure = plot_attention(probe, head="all")
    boxes = [axes.get_tightbbox() for axes in figure.axes]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("options", [{"layer": 2}, {"head": "every"}, {"part": "inputs"}])
def test_a_panel_that_does_not_exist_is_refused(options):
    [(name, value)] = options.items()
    with pytest.raises(InputError, match=f"{name} (is )?{value!r}"):
        plot_attention(PROBE, **options)


def test_the_steps_of_many_states_are_refused():
    with pytest.raises(InputError, match="shows one step"):
        plot_attention(dataclasses.replace(PROBE, labels=np.array([PROBE.labels] * 2)))
