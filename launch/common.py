"""What every command does: parse flags, set up messages, and report errors without a traceback."""

import atexit
import contextlib
import gc
import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from absl import app, flags

from mirage_jax import files
from mirage_jax.errors import InputError, MirageError

log = logging.getLogger("mirage_jax")

_ARGUMENT = re.compile(r"`([a-z_]+)(?:=(True|False)|(='[^`]*'))?`")
_MOST_SEEDS = 1000
_FLAG = re.compile(r"--[a-z_-]+(=|$)")


class _FlagFormatter(logging.Formatter):
    """Shows the arguments that the library's messages name, such as `header=False`, as flags."""

    def format(self, record: logging.LogRecord) -> str:
        return _ARGUMENT.sub(self._as_flag, super().format(record))

    @staticmethod
    def _as_flag(argument: re.Match[str]) -> str:
        name, dashes = argument[1], "--no" if argument[2] == "False" else "--"
        known = [flag for flag in (name, f"train_{name}", f"test_{name}") if flag in flags.FLAGS]
        return " or ".join(dashes + flag + (argument[3] or "") for flag in known) or argument[0]


def no_arguments(arguments: Sequence[str]) -> None:
    if arguments:
        raise InputError(f"unexpected argument {arguments[0]!r}; flags are written --name=value")


def seeds(text: str | None) -> list[int]:
    """The seeds of a flag that is a count, such as 4, or a list, such as 0,1 or 7,."""
    parts = [part.strip() for part in (text or "").split(",") if part.strip()]
    if not all(part.isdecimal() for part in parts):
        raise InputError(f"--seeds={text} is neither a count nor a list of seeds")
    if text and "," not in text:
        if int(text[:9]) > _MOST_SEEDS:
            raise InputError(
                f"--seeds={text} is over {_MOST_SEEDS:,} seeds; for that one seed, add a comma"
            )
        return list(range(int(text)))
    return list(map(int, parts))


class _OutputFlag(flags.Flag):
    """A flag that names a file to write."""


def output_flag(name: str, meaning: str) -> flags.FlagHolder:
    """Defines a flag that names a file to write.

    Before any work, `run` checks that the file can be written, and reserves it. The command then
    stops if it comes to read that file, so no command needs a list of its inputs.
    """
    flag = _OutputFlag(flags.ArgumentParser(), flags.ArgumentSerializer(), name, None, meaning)
    return flags.DEFINE_flag(flag, module_name=sys.argv[0])


def _outputs() -> list[str]:
    every = (flags.FLAGS[name] for name in flags.FLAGS)
    return [flag.value for flag in every if isinstance(flag, _OutputFlag) and flag.value]


@contextlib.contextmanager
def printing(files_follow: bool) -> Iterator[Callable[[object], None]]:
    """Gives a function that prints a line of results at once.

    If files are still to be written, a failure of standard output, as under `| head`, is held back
    until the block ends. Otherwise it stops the work, which nobody would see.
    """
    failures: list[OSError] = []

    def show(line: object) -> None:
        try:
            if not failures:
                print(line, flush=True)
        except OSError as error:
            if not files_follow:
                raise
            failures.append(error)

    yield show
    if failures:
        raise failures[0]


def _silence_output() -> None:
    """Python would otherwise fail again as it flushes a broken standard output on exit."""
    if sys.stdout:
        try:
            sys.stdout.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def check_devices() -> None:
    """Raises a plain error if JAX cannot start, as with JAX_PLATFORMS=gpu and no GPU."""
    import jax

    try:
        jax.devices()
    except (RuntimeError, AssertionError) as error:  # JAX asserts if it skipped every platform.
        if wanted := os.environ.get("JAX_PLATFORMS"):
            cause = f"JAX_PLATFORMS is {wanted!r}, but JAX finds no such device; unset it"
        else:
            cause = "JAX cannot start; set JAX_PLATFORMS=cpu to run on the CPU"
        raise MirageError(f"{cause}\n{error}".strip()) from None


def start_jax(cpu_devices: int = 0, join_cluster: Callable[[], None] | None = None) -> None:
    """Starts JAX, on one host with a persistent compilation cache, and says what it runs on."""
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
    check_devices()
    if jax.process_count() > 1:
        # Only process 0 writes the cache. On a rerun it would skip a compilation in which the
        # others wait for it, unless all hosts happened to share one cache.
        jax.config.update("jax_enable_compilation_cache", False)
    backend.announce()


def _parse(argv: list[str], usage: str) -> list[str]:
    if {"-h", "-help", "--help"} & set(argv[1 : [*argv, "--"].index("--")]):
        modules = flags.FLAGS.flags_by_module_dict()
        ours = [name for name in modules if name == sys.argv[0] or "launch." in name]
        sections = (flags.FLAGS.module_help(name).split("\n", 2)[2] for name in reversed(ours))
        with contextlib.suppress(BrokenPipeError):  # As under `| head`.
            print(usage, *sections, sep="\n")
        _silence_output()
        sys.exit(0)
    try:
        return flags.FLAGS(argv)
    except flags.Error as error:
        advice = "Add --help to list the flags."
        if isinstance(error, flags.UnrecognizedFlagError) and not _FLAG.match(error.flagvalue):
            example = shlex.quote(error.flagvalue)
            advice = f"If this is a command, put -- first, and the flags before that: -- {example}"
        print(f"mirage: {error}\n{advice}", file=sys.stderr)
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
        atexit.register(gc.freeze)  # Python would otherwise search all of JAX for cycles on exit.
        handler = logging.StreamHandler()
        handler.setFormatter(_FlagFormatter())
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        log.propagate = False
        logging.getLogger("absl").setLevel(logging.CRITICAL)  # Orbax narrates every save.
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # It repeats a failed save's cause.
        logging.getLogger().setLevel(logging.WARNING)
        sys.unraisablehook = _report_unraisable
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            with files.reserved_for_output(_outputs()):
                status = main([_as_utf8(argument) for argument in argv[1:]])
            print(end="", flush=True)  # Unlike `sys.stdout.flush`, it works if that is closed.
            return status
        except MirageError as error:
            log.error("mirage: %s", error)
            return 1
        except KeyboardInterrupt:
            log.error("mirage: interrupted")
            return 130
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                log.error("mirage: %s", error)
            return 1
        finally:
            _silence_output()

    app.run(guarded, flags_parser=lambda argv: _parse(argv, usage or ""))
    raise AssertionError("app.run exits")
