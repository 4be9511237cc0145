"""Usage: mirage COMMAND [flags]

  induce      learn a grammar from example pairs
  solve       answer commands with a grammar
  evaluate    score on SCAN or on your own test file
  sweep       accuracy against training size, over seeds, for several systems
  sample      write new pairs from a grammar
  train       meta-train System 1, or resume
  reproduce   run the paper's experiments
  benchmark   time training and solving on this machine

`mirage COMMAND --help` lists a command's flags."""

import runpy
import sys

import mirage_jax

COMMANDS = ("induce", "solve", "evaluate", "sweep", "sample", "train", "reproduce", "benchmark")


def main() -> int:
    """Runs one command's script. absl flags are global, so no other is imported."""
    command = sys.argv.pop(1) if len(sys.argv) > 1 else ""
    if command in COMMANDS:
        runpy.run_module(f"{__package__}.{command}", run_name="__main__", alter_sys=True)
    elif command in ("-h", "--help", "help"):
        print(__doc__)
    elif command == "--version":
        print(mirage_jax.__version__)
    else:
        print(f"mirage: unknown command {command!r}\n" * bool(command) + __doc__, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
