"""Each side runs in a process of its own, which sleeps while another is timed."""

import contextlib
import importlib
import multiprocessing
import os
import resource
import time
from multiprocessing.connection import Connection
from typing import Any


def _serve(pipe: Connection, module: str) -> None:
    import jax

    if module.startswith("peer"):
        jax.config.update("jax_platforms", "cpu")  # A peer at most loads the weights with JAX.
    else:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The peer shares the GPU.
        jax.config.update("jax_num_cpu_devices", min(2, len(os.sched_getaffinity(0))))
    jax.config.update("jax_enable_compilation_cache", False)
    builders = importlib.import_module(f"benchmarks.{module}")
    cases = {}
    while request := pipe.recv():
        action, name, *builder = request
        if action == "backend":
            pipe.send({"backend": builders.backend()})
            continue
        started = time.perf_counter()
        if action == "build":
            cases[name] = getattr(builders, builder[0])(*builder[1:])
        units = cases[name].choose() if action == "choose" else cases[name].run()
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        pipe.send({"rate": units and units / seconds, "peak_mb": peak, **cases[name].facts})


class Worker:
    """A process that builds and times the cases of one module."""

    def __init__(self, module: str) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, module))
        self._process.start()
        theirs.close()

    def _ask(self, *request: Any) -> dict[str, Any]:
        self._pipe.send(request)
        return self._pipe.recv()

    def backend(self) -> str:
        """The kind of device that its cases run on: cpu, gpu or tpu."""
        return self._ask("backend", None)["backend"]

    def build(self, name: str, builder: str, *arguments: Any) -> None:
        """Makes a case and warms it up, which compiles it."""
        self._ask("build", name, builder, *arguments)

    def choose(self, name: str) -> None:
        """Lets a case try its ways of running."""
        self._ask("choose", name)

    def time(self, name: str) -> dict[str, Any]:
        """The facts of one more round. `rate` is its units per second."""
        return self._ask("time", name)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send(None)
        self._process.join(10)
        self._process.terminate()
        self._process.join()
