"""Two ways to run `mirage`: in the tests' own process, which is quick, and in a new one."""

import contextlib
import gc
import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest
from absl import app, flags

from launch import cli


def _forget_flags():
    """A command's flags are filed under its script, under a shared module, or under a title."""
    for shared in ("inputs", "reading"):
        sys.modules.pop(f"launch.{shared}", None)
        vars(sys.modules["launch"]).pop(shared, None)
    by_module = flags.FLAGS.flags_by_module_dict()
    for module in by_module.keys() - sys.modules.keys():
        for flag in by_module.pop(module):
            delattr(flags.FLAGS, flag.name)


@contextlib.contextmanager
def _as_a_new_process(argv):
    """Undoes what a command does to the interpreter, above all the global flags that it defines."""
    log, thresholds = logging.getLogger("mirage_jax"), gc.get_threshold()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", argv)
        patch.setattr(sys, "unraisablehook", sys.unraisablehook)
        patch.setattr(app, "run", lambda main, flags_parser: sys.exit(main(flags_parser(sys.argv))))
        patch.setattr(log, "handlers", [])
        patch.setattr(log, "propagate", True)
        try:
            yield
        finally:
            log.setLevel(logging.NOTSET)
            gc.set_threshold(*thresholds)
            _forget_flags()


def call(*arguments):
    """Runs a command in this process, and returns its status."""
    with _as_a_new_process(["mirage", *arguments]), pytest.raises(SystemExit) as ending:
        sys.exit(cli.main())
    return ending.value.code or 0


class Launcher:
    """Runs commands in new processes, as a checkout does."""

    @property
    def env(self):
        return {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}

    def start(self, command, *arguments, env=(), **options):
        argv = [sys.executable, "-m", "launch.cli", command, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(argv, env=self.env | dict(env), **pipes | options)

    def __call__(self, command, *arguments, status=0, **options):
        process = self.start(command, *arguments, **options)
        try:
            out, err = process.communicate(timeout=1200)
        finally:
            process.kill()
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err
