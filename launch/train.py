"""Meta-trains System 1 on random grammars, or resumes the run in a work directory.

  mirage train --workdir=DIR [--preset=NAME] [--init_from=NAME_OR_DIR] [--steps=N] [--seeds=0,1,2]

Every field of the config has a flag, which overrides the preset. Its value in each preset stands
below it. On a GPU or a TPU, base means the preset accelerator, unless you give --batch_size.
The batch size and a few others are then fitted to the devices.
"""

import dataclasses
import ipaddress
import textwrap
from collections.abc import Iterator
from typing import Any

from absl import flags

from mirage_jax.errors import InputError
from mirage_jax.system1 import config
from mirage_jax.system1.presets import PRESETS

from . import common

# absl lists flags by the module that defined them. Here a group's title takes that place.
_RUN: dict[str, Any] = {"module_name": "The run"}
_DEVICES: dict[str, Any] = {"module_name": "Devices and hosts"}
_CONFIG_GROUPS = {
    "The schedule": config.TrainConfig,
    "The network": config.ModelConfig,
    "The random grammars and inputs": config.SamplerConfig,
}

_WORKDIR = flags.DEFINE_string(
    "workdir", None, "Where checkpoints and metrics go.", required=True, **_RUN
)
_PRESET = flags.DEFINE_enum(
    "preset",
    None,
    list(PRESETS),
    "The default is the config of the work directory, or of --init_from, or else base.",
    **_RUN,
)
_INIT_FROM = flags.DEFINE_string(
    "init_from",
    None,
    "Begin a new run from these weights: base, paper, paper_deep, or a directory.",
    **_RUN,
)
_SEEDS = flags.DEFINE_list(
    "seeds", None, "Train these seeds in one compiled program, each in WORKDIR/seed_N.", **_RUN
)
_EXPORT = flags.DEFINE_string(
    "export", None, "At the end, copy the weights alone to this place.", **_RUN
)
_PROFILE = flags.DEFINE_bool("profile", False, "Trace one dispatch into WORKDIR/profile.", **_RUN)
_CPU_DEVICES = flags.DEFINE_integer(
    "cpu_devices", 0, "Split the CPU into this many devices.", lower_bound=0, **_DEVICES
)
_DISTRIBUTED = flags.DEFINE_bool("distributed", False, "Join a Slurm job or a TPU pod.", **_DEVICES)
_COORDINATOR = flags.DEFINE_string(
    "coordinator", None, "HOST:PORT of process 0, to join a cluster by hand.", **_DEVICES
)
_PROCESSES = flags.DEFINE_integer(
    "num_processes", 1, "With --coordinator, how many processes join.", lower_bound=1, **_DEVICES
)
_PROCESS_ID = flags.DEFINE_integer(
    "process_id", 0, "With --coordinator, the number of this one.", lower_bound=0, **_DEVICES
)


def _define(field: dataclasses.Field, group: str) -> flags.FlagHolder:
    name, rules = field.name, field.metadata
    if "choices" in rules:
        return flags.DEFINE_enum(name, None, rules["choices"], rules["help"], module_name=group)
    if field.type is bool:
        return flags.DEFINE_bool(name, None, rules["help"], module_name=group)
    define: Any = flags.DEFINE_integer if field.type is int else flags.DEFINE_float
    return define(name, None, rules["help"], rules["low"], rules.get("high"), module_name=group)


_SETTINGS = [
    _define(field, group)
    for group, part in _CONFIG_GROUPS.items()
    for field in dataclasses.fields(part)
    if field.metadata
]


def _help() -> Iterator[str]:
    """The lines of --help: the flags group by group, each setting with the presets' values."""
    presets = {name: preset.settings() for name, preset in PRESETS.items()}
    yield (__doc__ or "").rstrip()
    for group in (_RUN["module_name"], *_CONFIG_GROUPS, _DEVICES["module_name"]):
        yield f"\n{group}"
        for flag in flags.FLAGS.flags_by_module_dict()[group]:
            text = f"  --{'[no]' * flag.boolean}{flag.name}: {flag.help}"
            yield textwrap.fill(text, 100, subsequent_indent=" " * 6)
            if group in _CONFIG_GROUPS:
                yield " " * 6 + ", ".join(f"{x}: {presets[x][flag.name]}" for x in presets)


def _bind_address(coordinator: str) -> str:
    """Where process 0 listens: at the address if one is given, and for a name on all interfaces.

    A host's name often resolves to a loopback address on that host, where no other could reach it.
    """
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator is {coordinator!r}; write it as HOST:PORT")
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return coordinator if host == "localhost" else f"[::]:{port}"
    return coordinator


def _join_cluster() -> None:
    import jax

    if _COORDINATOR.value:
        if _PROCESS_ID.value >= _PROCESSES.value:
            raise InputError("--process_id counts from 0, and must be less than --num_processes")
        jax.distributed.initialize(
            _COORDINATOR.value,
            _PROCESSES.value,
            _PROCESS_ID.value,
            cluster_detection_method="deactivate",
            coordinator_bind_address=_bind_address(_COORDINATOR.value),
        )
    elif _DISTRIBUTED.value:
        jax.distributed.initialize()


def _seeds() -> list[int] | None:
    if _SEEDS.value is None:
        return None
    if not all(word.isascii() and word.isdecimal() for word in _SEEDS.value):
        raise InputError(f"--seeds is {','.join(_SEEDS.value)!r}; write it as --seeds=0,1,2")
    if flags.FLAGS.seed is not None:
        raise InputError("give --seed or --seeds, and not both")
    if _EXPORT.value:
        raise InputError("--export takes one run; give it with --workdir=WORKDIR/seed_N afterwards")
    return list(map(int, _SEEDS.value))


def _summary(metrics: list[dict[str, Any]]) -> str:
    last = metrics[-1]
    return f"step {last['step']}: {last['accuracy']:.2%} exact steps on unseen grammars"


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    path, seeds, init_from = _WORKDIR.value, _seeds(), _INIT_FROM.value
    common.start_jax(_CPU_DEVICES.value, _join_cluster)
    from mirage_jax.system1.training import checkpoints, hosts, loop

    if _EXPORT.value:
        checkpoints.check_exportable(_EXPORT.value)
    settings = {flag.name: flag.value for flag in _SETTINGS if flag.value is not None}
    run = loop.configure(path, _PRESET.value, init_from=init_from, seeds=seeds, **settings)
    trained = loop.train(path, run, init_from=init_from, profile=_PROFILE.value, seeds=seeds)
    if target := _EXPORT.value:
        hosts.on_first_host(lambda: checkpoints.export(checkpoints.load(path), target))
    for seed, metrics in trained.items() if isinstance(trained, dict) else [(None, trained)]:
        if metrics:
            print(f"seed {seed}, " * (seed is not None) + _summary(metrics))


if __name__ == "__main__":
    common.run(main, "\n".join(_help()))
