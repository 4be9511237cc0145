"""Meta-trains System 1 on random grammars, or resumes the run in a work directory.

  mirage train --workdir=DIR [--preset=tiny|base|paper] [--steps=N] [--seed=N]

Every field of the config has a flag, which overrides the preset.
"""

import dataclasses
from typing import Any

from absl import flags

from mirage_jax.system1 import config

from . import common

_WORKDIR = flags.DEFINE_string("workdir", None, "Where checkpoints and metrics go.", required=True)
_PRESET = flags.DEFINE_enum(
    "preset", None, list(config.PRESETS), "Default: the work directory's own config, or base."
)
_EXPORT = flags.DEFINE_string("export", None, "At the end, copy the weights alone to this place.")
_PROFILE = flags.DEFINE_bool("profile", False, "Trace one dispatch into WORKDIR/profile.")
_CPU_DEVICES = flags.DEFINE_integer(
    "cpu_devices", 0, "Split the CPU into this many devices; 0 leaves it to JAX.", lower_bound=0
)
_DISTRIBUTED = flags.DEFINE_bool("distributed", False, "Join a Slurm job or a TPU pod.")
_COORDINATOR = flags.DEFINE_string("coordinator", None, "HOST:PORT of process 0, to join by hand.")
_PROCESSES = flags.DEFINE_integer("num_processes", 1, "With --coordinator.", lower_bound=1)
_PROCESS_ID = flags.DEFINE_integer("process_id", 0, "With --coordinator.", lower_bound=0)


def _define(field: dataclasses.Field) -> flags.FlagHolder:
    name, rules = field.name, field.metadata
    if "choices" in rules:
        return flags.DEFINE_enum(name, None, rules["choices"], rules["help"])
    if field.type is bool:
        return flags.DEFINE_bool(name, None, rules["help"])
    define: Any = flags.DEFINE_integer if field.type is int else flags.DEFINE_float
    return define(name, None, rules["help"], rules["low"], rules.get("high"))


_SETTINGS = [
    _define(field)
    for part in (config.TrainConfig, config.ModelConfig, config.SamplerConfig)
    for field in dataclasses.fields(part)
    if field.metadata
]


def _join_cluster() -> None:
    import jax

    if _COORDINATOR.value:
        jax.distributed.initialize(
            _COORDINATOR.value,
            _PROCESSES.value,
            _PROCESS_ID.value,
            cluster_detection_method="deactivate",
            coordinator_bind_address=_COORDINATOR.value,
        )
    elif _DISTRIBUTED.value:
        jax.distributed.initialize()


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    common.start_jax(_CPU_DEVICES.value, _join_cluster)
    from mirage_jax.system1.training import checkpoints, hosts, loop

    if _EXPORT.value:
        checkpoints.check_exportable(_EXPORT.value)
    settings = {flag.name: flag.value for flag in _SETTINGS if flag.value is not None}
    run = loop.configure(_WORKDIR.value, _PRESET.value, **settings)
    metrics = loop.train(_WORKDIR.value, run, profile=_PROFILE.value)
    if target := _EXPORT.value:
        hosts.on_first_host(lambda: checkpoints.export(checkpoints.load(_WORKDIR.value), target))
    if metrics:
        last = metrics[-1]
        print(f"step {last['step']}: {last['accuracy']:.2%} exact steps on unseen grammars")


if __name__ == "__main__":
    common.run(main, __doc__)
