"""Runs a search in a process of its own, so that several can share the cores.

A new interpreter is safe beside JAX, needs no guard in the caller's script, and takes only its own
cell down if it runs out of memory. It runs this module.
"""

import dataclasses
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InductionError, MirageError
from mirage_jax.system2.extractors import Extractor
from mirage_jax.system2.induction import induce_with_verdict
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.weights.survey import with_evidence

Found = tuple[Verdict, float]
"""A verdict, and the CPU seconds that it took."""


def here(pairs: Sequence[Pair], extractor: Extractor) -> Found:
    started = time.process_time()
    return induce_with_verdict(pairs, extractor), time.process_time() - started


def apart(pairs: Sequence[Pair], extractor: Extractor) -> Found:
    """`here`, in another process. It leaves any accelerator to this one."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "JAX_PLATFORMS": "cpu"}
    job, command = pickle.dumps((pairs, extractor)), [sys.executable, "-P", "-m", __name__]
    ended = subprocess.run(command, input=job, capture_output=True, env=environment, check=False)
    if ended.returncode:
        last = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InductionError(f"the search ended with status {ended.returncode}. {last}".strip())
    verdict, seconds = pickle.loads(ended.stdout)
    return dataclasses.replace(verdict, grammar=with_evidence(verdict.grammar, pairs)), seconds


def _serve() -> None:
    try:
        verdict, seconds = here(*pickle.load(sys.stdin.buffer))
    except MirageError as error:
        sys.exit(str(error))
    bare = verdict.grammar.carrying(None)  # To pickle the evidence would be to gather it.
    pickle.dump((dataclasses.replace(verdict, grammar=bare), seconds), sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
