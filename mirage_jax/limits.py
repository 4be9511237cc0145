"""The sizes beyond which Mirage refuses an input. `docs/limits.md` gives the reasons."""

MAX_ARITY = 2
"""Arguments on each side of a modifier."""

MAX_SCHEMAS = 16
"""Schemas in a grammar, the join included."""

MAX_COMMAND_TOKENS = 1_000
"""Tokens in a command, joins included."""

MAX_OUTPUT_ACTIONS = 1_000_000
"""Actions in the answer to one command."""

MAX_FILE_BYTES = 256 * 2**20
"""Bytes in a file, after decompression."""
