"""Compiles `base` for a TPU v5e and an H100 that are not there, and prints what XLA estimates.

These are a compiler's estimates, and never measured speed. Run it as `make estimates`, which cuts
off the network: the TPU compiler would otherwise look for a cloud's metadata server. A program
whose compiler is not installed is skipped.
"""

import functools
import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import mirage_jax as mirage
from benchmarks import operations
from mirage_jax.system1.backend import compiler_options
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Packed
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network import decoder
from mirage_jax.system1.network.weights import param_shapes
from mirage_jax.system1.training import devices, train_step

_ENVIRONMENT = {
    "TPU_SKIP_MDS_QUERY": "1",
    "TPU_ACCELERATOR_TYPE": "v5litepod-4",
    "TPU_WORKER_HOSTNAMES": "localhost",
    "TPU_WORKER_ID": "0",
    "ENABLE_RUNTIME_UPTIME_TELEMETRY": "0",
    "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": "1",
    "XLA_FLAGS": "--xla_gpu_autotune_level=0",
}

# The limits of an H100 SXM, in the form in which XLA describes a device.
_H100 = """
platform_name: "CUDA"
dnn_version_info { major: 9 minor: 11 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 85000000000  memory_bandwidth: 3350000000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""

# The cost of an example depends on the batch. A fixed one keeps the figures of recipes comparable.
_BATCH = {"batch_size": 64, "refresh_count": 64, "buffer_size": 2048}

_WHOLE = PartitionSpec()
_COMPILERS = {"tpu": "libtpu", "gpu": "jax_cuda13_plugin"}


def _chip(backend: str) -> jax.Device:
    if backend == "tpu":
        return topologies.get_topology_desc("v5e:2x2", "tpu").devices[0]
    h100 = topologies.get_topology_desc("h100", "cuda", target_config=_H100, topology="1x1x1")
    return h100.devices[0]


def _compile(program: Callable[..., Any], mesh: Mesh, *arguments: Any, options: Any = None) -> Any:
    sharding = NamedSharding(mesh, _WHOLE)
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), arguments
    )
    return jax.jit(program).lower(*shapes).compile(options)


def _config() -> mirage.TrainConfig:
    config = mirage.preset("accelerator", **_BATCH)
    return config.replace(**devices.hardware_settings(config))


def _train(chip: jax.Device, seeds: int = 0, steps: int = 5_000) -> tuple[Any, int]:
    """The dispatch of `mirage train` on one chip, with or without seeds, and a step's examples."""
    config = _config().replace(steps=steps)
    task, mesh = MetaTask(config), Mesh([chip], train_step.AXIS)
    run = train_step.run_seeds if seeds else train_step.run_steps
    step = functools.partial(run, devices.training_network(config), config, task)
    # `pmap` takes no absent devices.
    program = jax.shard_map(step, mesh=mesh, in_specs=_WHOLE, out_specs=_WHOLE, check_vma=False)
    state = train_step.init_state(config, task)
    if seeds:
        state = jax.tree.map(lambda x: np.broadcast_to(x, (seeds, *x.shape)), state)
    rows = np.arange(config.batch_size, dtype=np.int32)
    options = compiler_options() if seeds else devices.step_options(config)
    compiled = _compile(program, mesh, state, rows, np.int32(0), options=options)
    return compiled, max(1, seeds) * config.batch_size * config.sampler.inputs_per_grammar


def _decode(chip: jax.Device) -> tuple[Any, int]:
    """The largest call of the decoder, and its tokens."""
    config, mesh = mirage.preset("base").model, Mesh([chip], "rows")
    grammar_GST = np.zeros((1, vocab.SLOTS, 10), np.int32)
    tokens, length = decoder.ACCELERATOR_CALL_SIZE, decoder.ROW_LENGTHS[-1]
    tokens_GN = np.zeros((tokens // length, length), np.int32)
    arguments = param_shapes(config), grammar_GST, Packed._make((tokens_GN, tokens_GN))
    return _compile(decoder.program(config, mesh, decoder.draft), mesh, *arguments), tokens


_PROGRAMS: dict[str, tuple[str, Callable[[jax.Device], tuple[Any, int]]]] = {
    "v5e_train": ("tpu", _train),
    "v5e_decode": ("tpu", _decode),
    "h100_train": ("gpu", _train),
    "h100_train_long_run": ("gpu", functools.partial(_train, steps=40_000)),
    "h100_train_32_seeds": ("gpu", functools.partial(_train, seeds=32)),
}


def estimate(name: str) -> dict[str, Any]:
    """A step's or a call's cost. On a TPU, the body of each loop counts only once."""
    backend, build = _PROGRAMS[name]
    if not importlib.util.find_spec(_COMPILERS[backend]):
        return {"program": name, "skipped": f"{_COMPILERS[backend]} is not installed"}
    chip = _chip(backend)
    with mock.patch.object(jax, "default_backend", lambda: backend):
        (compiled, units), steps = build(chip), _config().steps_per_dispatch
    found = {"program": name, "scratch_mb": compiled.memory_analysis().temp_size_in_bytes // 10**6}
    if backend == "gpu":
        return found | {"operations_per_step": round(operations.run(compiled.as_text()) / steps)}
    cost = compiled.cost_analysis()
    cycles = re.findall(r'"estimated_cycles":"(\d+)"', compiled.as_text())
    return found | {
        "gflops": round(cost["flops"] / 1e9, 1),
        "gb_moved": round(cost["bytes accessed"] / 1e9, 2),
        "kb_moved_each": round(cost["bytes accessed"] / units / 1e3),
        "million_cycles": round(sum(map(int, cycles)) / 1e6, 1),
    }


def main() -> None:
    os.environ.update(_ENVIRONMENT)
    jax.config.update("jax_platforms", "cpu")
    for name in sys.argv[1:] or _PROGRAMS:
        print(json.dumps(estimate(name)), flush=True)


if __name__ == "__main__":
    main()
