"""Run records: one JSON file each, in a work directory's `records/`."""

import json
from pathlib import Path
from typing import Any

from mirage_jax import files
from mirage_jax.errors import InputError

Record = dict[str, Any]

_KEYS = {"name", "group", "seed", "budget", "data", "config", "hardware", "seconds", "results"}


def write(workdir: Path, record: Record) -> None:
    """Writes a record with one line per key."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
    (workdir / "records").mkdir(exist_ok=True)
    path = workdir / f"records/{record['name']}.json"
    files.write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read(workdir: Path) -> dict[str, Record]:
    """The records of a work directory, by name."""
    records = {}
    for path in sorted((workdir / "records").glob("*.json")):
        try:
            record = json.loads(files.read_text(path))
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: {error.msg}; delete it to rerun") from None
        if not isinstance(record, dict) or not record.keys() >= _KEYS:
            raise InputError(f"{path}: this is not a run record")
        records[record["name"]] = record
    return records
