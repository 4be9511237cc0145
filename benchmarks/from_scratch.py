"""Times `mirage train` from an empty folder and an empty cache, and scores what it trained.

The arguments are presets. Each gives one line of JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks.languages import ROOT
from mirage_jax.system1.training import workdir

_MIRAGE = (sys.executable, "-m", "launch.cli")


def measure(preset: str, folder: str) -> dict[str, Any]:
    run, devices = f"{folder}/run", min(2, len(os.sched_getaffinity(0)))
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    flags = (f"--workdir={run}", f"--preset={preset}", f"--cpu_devices={devices}")
    started = time.monotonic()
    training = subprocess.Popen(
        (*_MIRAGE, "train", *flags), cwd=ROOT, env=environment, stdout=sys.stderr
    )
    _, status, usage = os.wait4(training.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit(f"training {preset} failed")

    reached = (line["seconds"] for line in workdir.read_metrics(run) if line["accuracy"] >= 0.99)
    scoring = (*_MIRAGE, "evaluate", f"--checkpoint={run}", "--splits=length", "--format=jsonl")
    score = json.loads(subprocess.check_output(scoring, cwd=ROOT, env=environment))
    return {
        "preset": preset,
        "seconds": round(seconds),
        "seconds_to_99": next(map(round, reached), None),
        "peak_mb": usage.ru_maxrss // 1024,
        "scan_length": [score["correct"], score["total"]],
    }


def main() -> None:
    for preset in sys.argv[1:] or ("paper", "base"):
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(preset, folder)), flush=True)


if __name__ == "__main__":
    main()
