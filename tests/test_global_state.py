"""The library works under its caller's settings, and leaves them as they are."""

import gc
import multiprocessing
import pickle
import subprocess
import sys

import jax
import pytest

import mirage_jax as mirage

LOAD_AND_SAVE = """
import logging
from mirage_jax.system1.training import checkpoints

checkpoints.export(checkpoints.load(), "weights")
print(logging.root.handlers)
"""


@pytest.mark.parametrize("method", ["solve", "solve_lazily"])
def test_the_garbage_collector_runs_while_commands_are_read(model, scan_grammar, method):
    enabled = []

    def commands():
        enabled.append(gc.isenabled())
        yield "jump twice"

    [solution] = getattr(model, method)(scan_grammar, commands())
    assert (solution.output, enabled, gc.isenabled()) == (("I_JUMP", "I_JUMP"), [True], True)


def test_loading_and_saving_leave_the_root_logger_to_the_caller(cli, tmp_path):
    argv = [sys.executable, "-c", LOAD_AND_SAVE]
    assert subprocess.check_output(argv, env=cli.env, cwd=tmp_path, text=True) == "[]\n"


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        (jax.numpy_rank_promotion, "raise"),
        (jax.numpy_dtype_promotion, "strict"),
        (jax.transfer_guard, "disallow"),
    ],
)
def test_the_network_works_under_a_strict_setting_of_jax(scan_grammar, setting, value):
    with setting(value):
        before, model = dict(jax.config.values), mirage.load()
        [solution] = model.solve(scan_grammar, "jump twice")
        probe = model.probe(solution.trace[0].before)
        assert jax.config.values == before
    assert (solution.output, probe.labels[-1]) == (("I_JUMP", "I_JUMP"), "EOS")


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("use", ["solve", "probe", "unpickle", "load", "train"])
def test_a_forked_child_is_told_to_use_spawn(model, scan_grammar, tmp_path, use):
    uses = {
        "solve": lambda: model.solve(scan_grammar, "jump twice"),
        "probe": lambda: model.probe(model.start(scan_grammar, "jump twice")),
        "unpickle": lambda: pickle.loads(pickle.dumps(model)).solve(scan_grammar, "jump twice"),
        "load": mirage.load,
        "train": lambda: mirage.train(tmp_path),
    }

    def child():
        with pytest.raises(mirage.MirageError, match="spawn"):
            uses[use]()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(timeout=120)
    process.kill()
    assert process.exitcode == 0
