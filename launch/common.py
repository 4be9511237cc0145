"""What every command does: parse flags, set up messages, and report errors without a traceback."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import app, flags

from mirage_jax import files
from mirage_jax.errors import InputError, MirageError

log = logging.getLogger("mirage_jax")


def no_arguments(arguments: Sequence[str]) -> None:
    if arguments:
        raise InputError(f"unexpected argument {arguments[0]!r}; flags are written --name=value")


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Fails before any work if an output cannot be written, or would replace a file in use."""
    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        files.check_writable(path)
        if Path(path).resolve() in taken:
            raise InputError(f"{path}: this command already reads or writes that file")
        taken.add(Path(path).resolve())


def start_jax(cpu_devices: int = 0, join_cluster: Callable[[], None] | None = None) -> None:
    """Starts JAX with a persistent compilation cache, and says what it runs on."""
    import jax

    from mirage_jax.system1 import backend

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        if os.access(cache if cache.exists() else cache.parent, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(cache / "mirage_jax"))
    if cpu_devices:
        jax.config.update("jax_num_cpu_devices", cpu_devices)
    if join_cluster:
        join_cluster()
    backend.announce()


def _parse(argv: list[str], usage: str) -> list[str]:
    if {"-h", "-help", "--help"} & set(argv[1 : [*argv, "--"].index("--")]):
        modules = flags.FLAGS.flags_by_module_dict()
        ours = [name for name in modules if name == sys.argv[0] or "launch." in name]
        sections = (flags.FLAGS.module_help(name).split("\n", 2)[2] for name in reversed(ours))
        print(usage, *sections, sep="\n")
        sys.exit(0)
    try:
        return flags.FLAGS(argv)
    except flags.Error as error:
        print(f"mirage: {error}\nAdd --help to list the flags.", file=sys.stderr)
        sys.exit(2)


def _as_utf8(argument: str) -> str:
    """Under an ASCII locale, Python leaves an argument's other bytes undecoded."""
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _report_unraisable(event: Any) -> None:
    """After a failed save, orbax's pending writes each complain that their event loop is gone."""
    if str(event.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(event)


def run(main: Callable[[list[str]], int | None], usage: str | None) -> NoReturn:
    """Runs `main` on the positional arguments, and exits with its status."""

    def guarded(argv: list[str]) -> int | None:
        gc.set_threshold(100_000)  # Pairs and traces are many small objects without cycles.
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False
        logging.getLogger("absl").setLevel(logging.CRITICAL)  # Orbax narrates every save.
        logging.getLogger().setLevel(logging.WARNING)
        sys.unraisablehook = _report_unraisable
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            status = main([_as_utf8(argument) for argument in argv[1:]])
            sys.stdout.flush()
            return status
        except MirageError as error:
            log.error("mirage: %s", error)
            return 1
        except KeyboardInterrupt:
            log.error("mirage: interrupted")
            return 130
        except OSError as error:
            # Python would otherwise fail again as it flushes standard output on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                log.error("mirage: %s", error)
            return 1

    app.run(guarded, flags_parser=lambda argv: _parse(argv, usage or ""))
    raise AssertionError("app.run exits")
