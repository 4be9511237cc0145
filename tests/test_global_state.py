"""The library works under its caller's settings, and leaves them as they are."""

import gc

import pytest


@pytest.mark.parametrize("method", ["solve", "solve_lazily"])
def test_the_garbage_collector_runs_while_commands_are_read(model, scan_grammar, method):
    enabled = []

    def commands():
        enabled.append(gc.isenabled())
        yield "jump twice"

    [solution] = getattr(model, method)(scan_grammar, commands())
    assert (solution.output, enabled, gc.isenabled()) == (("I_JUMP", "I_JUMP"), [True], True)
