"""The sizes beyond which Mirage refuses an input. `docs/limits.md` gives the reasons."""

MAX_ARITY = 2
"""Arguments on each side of a pattern."""

MAX_KEYWORDS = 4
"""Keywords in a pattern."""

MAX_SCHEMAS = 16
"""Schemas that format 1 holds, and that the CSCG extractor learns. Format 2 has any number."""

MAX_COMMAND_TOKENS = 1_000
"""Tokens in a command, joins included."""

MAX_OUTPUT_ACTIONS = 1_000_000
"""Actions in the answer to one command."""

MAX_EXCERPTS = 100_000
"""Distinct pieces into which slices cut the results that are too long to write out."""

MAX_DIGITS = 100
"""Digits of an integer that a formula reads or computes."""

MAX_FORMULA_CHARACTERS = 200
"""Characters in a formula, spaces aside."""

MAX_FORMULA_ACTIONS = 10_000
"""Actions that the formulas and the glue of one template read. `repeat` reads none."""

MAX_GLUED_CHARACTERS = 100_000
"""Characters in what one glued token of a template gives."""

MAX_FILE_BYTES = 256 * 2**20
"""Bytes in a file, after decompression."""

MAX_FILE_PAIRS = 30_000_000
"""Pairs in a file."""

MAX_PICTURE_NODES = 200
"""Words and results in the picture of a derivation."""
