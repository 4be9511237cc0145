"""One host of a cluster: `cluster_host.py SECOND_RUN HELD_OUT FLAGS...`.

It runs `mirage train FLAGS`, makes two attempts at a second run on the same cluster, trains
three seeds beside it, and prints what happened as JSON.
HELD_OUT is a pickled batch, which spares it a compilation.
"""

import functools
import json
import pickle
import runpy
import signal
import sys
from pathlib import Path
from unittest import mock

import jax
import pytest
from jax.experimental import multihost_utils

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints, train_step

second_run, held_out = sys.argv.pop(1), Path(sys.argv.pop(1))
mirage.MetaTask.held_out = lambda _: pickle.loads(held_out.read_bytes())
train_step.init_states = functools.cache(train_step.init_states)
train_step.make_dispatch = make_dispatch = functools.cache(train_step.make_dispatch)
multihost_utils.process_allgather = gathers = mock.Mock(wraps=multihost_utils.process_allgather)

with pytest.raises(SystemExit) as command:
    runpy.run_module("launch.train", run_name="__main__")
report = {"status": command.value.code, "gathers": gathers.call_count}
config = checkpoints.read_config(checkpoints.locate(second_run))

with pytest.raises(mirage.TrainingError) as error:
    mirage.train(second_run, config.replace(seed=jax.process_index()))
report["other_flags"] = str(error.value)


def signalled_dispatch(*arguments):
    def dispatch(*state):
        signal.raise_signal(signal.SIGTERM)
        return make_dispatch(*arguments)(*state)

    return dispatch


if jax.process_index() == 1:
    train_step.make_dispatch = signalled_dispatch
with pytest.raises(mirage.TrainingError) as error:
    mirage.train(second_run, config)
report["signal"] = str(error.value)

# Seed 0 has the third of the four devices, and so trains on the second host.
mirage.train(Path(second_run).parent, config.replace(save_every=50), seeds=[1, 2, 0])
print(json.dumps(report))
