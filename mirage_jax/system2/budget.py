"""The default of the flag `--time_budget`: only work bounds a search."""

DEFAULT_SECONDS = None
