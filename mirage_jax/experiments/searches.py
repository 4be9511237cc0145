"""Keeps the result of each search on disk, so that records share it and a stopped run resumes."""

import functools
import hashlib
import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mirage_jax import __version__, files, system2
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.text import parse_grammar
from mirage_jax.system2.extractors import Extractor
from mirage_jax.system2.induction import induce_with_verdict
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.verdict.held_out import Constant, Estimate
from mirage_jax.system2.verdict.support import Fit

_AFTER_THE_SEARCH = {"ambiguity", "doubts", "misses", "refusals", "rivals", "suggestions"}


@functools.cache
def _code() -> str:
    """A digest of System 2's source. After an edit that could change a search, all run again."""
    paths = sorted(Path(system2.__file__).parent.rglob("*.py"))
    sources = (path.read_bytes() for path in paths if path.stem not in _AFTER_THE_SEARCH)
    return hashlib.sha256(b"".join(sources)).hexdigest()


def _stored(verdict: Verdict, seconds: float) -> dict[str, Any]:
    """A fit is stored as its total, followed by the places of its unexplained pairs."""
    place, estimate = {pair: i for i, pair in enumerate(verdict.pairs)}, verdict.estimate
    held_out = (estimate.held_out, estimate.constant, estimate.longest) if estimate else ()
    fits = [verdict.fit, *filter(None, held_out)]
    return {
        "grammar": str(verdict.grammar),
        "fits": [[fit.total, *map(place.get, fit.unexplained)] for fit in fits],
        "constant": verdict.constant,
        "of_final_grammar": estimate and estimate.of_final_grammar,
        "ran_out_at": verdict.ran_out_at,
        "seconds": round(seconds, 2),
    }


def _restored(stored: dict[str, Any], pairs: Sequence[Pair]) -> Verdict:
    fit, *held_out = (Fit(total, tuple(pairs[i] for i in at)) for total, *at in stored["fits"])
    estimate = None
    if held_out:
        estimate = Estimate(held_out[0], held_out[1], stored["of_final_grammar"], *held_out[2:])
    constant = Constant(tuple(stored["constant"][0]), stored["constant"][1])
    grammar = parse_grammar(stored["grammar"])
    return Verdict(grammar, pairs, fit, constant, estimate, stored["ran_out_at"])


def search(
    folder: Path, pairs: Sequence[Pair], extractor: str | Extractor, seed: int, time_budget: float
) -> tuple[Verdict, float]:
    """The verdict of a built-in extractor, and the CPU seconds that it took when it was run."""
    key = [__version__, _code(), repr(extractor), seed, time_budget, [(*x,) for x in pairs]]
    path = folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]}.json"
    if not path.exists():
        started = time.process_time()
        verdict = induce_with_verdict(pairs, extractor, seed=seed, time_budget=time_budget)
        text = json.dumps(_stored(verdict, time.process_time() - started))
        folder.mkdir(parents=True, exist_ok=True)
        files.write_atomically(path, text)
    stored = json.loads(files.read_text(path))
    return _restored(stored, pairs), stored["seconds"]
