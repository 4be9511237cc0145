"""Times training, the decoder and the loop on this machine's devices, and checks their results.

  mirage benchmark [--time_budget=SECONDS] [--cpu_devices=N]

The last line is a JSON record with the figures, the versions and the hardware. The status is 1 if
any result is wrong.
"""

import json

from absl import flags

from mirage_jax.views import text

from . import common

_TIME_BUDGET = flags.DEFINE_integer(
    "time_budget",
    None,
    "A case that might end after this many seconds is left out. By default, all run.",
    lower_bound=0,
)
_CPU_DEVICES = flags.DEFINE_integer(
    "cpu_devices", 0, "Split the CPU into this many devices.", lower_bound=0
)


def main(arguments: list[str]) -> int:
    common.no_arguments(arguments)
    common.start_jax(_CPU_DEVICES.value)
    from mirage_jax.experiments import throughput

    record = throughput.measure(_TIME_BUDGET.value)
    rows, wrong = [("case", "result", "unit", "per second", "warm-up, s")], False
    for name, case in record["cases"].items():
        if case is None:
            rows.append((name, "no time left", "", "", ""))
            continue
        result, wrong = "right" if case["right"] else "WRONG", wrong or not case["right"]
        rows.append((name, result, case["unit"], f"{case['rate']:,}", str(case["warm_up"])))
    print(text.table(rows, text_columns=3))
    print(json.dumps(record))
    return int(wrong)


if __name__ == "__main__":
    common.run(main, __doc__)
