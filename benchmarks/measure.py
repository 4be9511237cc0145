"""Runs a command, and writes its times and its peak memory to `usage.json`.

Linux counts a parent's memory towards the peak of its child. So this small process stands between
the benchmark, which holds all the inputs, and the command that is measured.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    usage = {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "peak_mb": used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }
    with open("usage.json", "w") as file:
        json.dump(usage, file)
    sys.exit(status)
