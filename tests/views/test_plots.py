import json

import pytest

import mirage_jax as mirage
from mirage_jax.views import canvas


def run(*accuracies):
    return [{"step": 10 * i, "loss": 1 / i, "accuracy": x} for i, x in enumerate(accuracies, 1)]


def write(path, lines, tail=""):
    path.mkdir()
    (path / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines) + tail)
    return path


def drawn(figure):
    return [list(line.get_ydata()) for line in figure.axes[1].lines]


def test_runs_are_drawn_from_metrics_and_from_directories(tmp_path):
    path = write(tmp_path / "_$x^$", run(0.25, 1), tail='{"step": 3')
    assert drawn(mirage.plot_training(run(0, 0.5))) == [[0, 50]]
    assert drawn(mirage.plot_training(path)) == [[25, 100]]
    figure = mirage.plot_training([path, run(0, 0.5)])
    assert drawn(figure) == [[25, 100], [0, 50]]
    assert f">{path}</text>" in canvas.render(figure, "svg").decode()


def test_a_group_of_runs_is_drawn_as_its_mean_and_its_range():
    figure = mirage.plot_training({"seeds": [run(0, 0.5), run(0.5, 1)], "alone": run(1, 1)})
    assert drawn(figure) == [[25, 75], [100, 100]]
    [band] = figure.axes[1].collections
    assert set(map(tuple, band.get_paths()[0].vertices)) == {(10, 0), (10, 50), (20, 50), (20, 100)}


def test_a_short_run_beside_a_long_one_gets_a_logarithmic_axis():
    figures = (mirage.plot_training([run(1), run(*[1] * points)]) for points in (2, 10))
    assert [figure.axes[0].get_xscale() for figure in figures] == ["linear", "log"]


def test_what_is_no_run_is_refused_by_name(tmp_path):
    with pytest.raises(mirage.InputError, match=r"metrics\.jsonl: cannot read it"):
        mirage.plot_training(tmp_path)
    with pytest.raises(mirage.InputError, match=r"metrics\.jsonl:2: mirage train did not"):
        mirage.plot_training(write(tmp_path / "other", [*run(0), {"epoch": 1}]))
