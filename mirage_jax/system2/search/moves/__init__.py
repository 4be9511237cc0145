"""The moves. Each takes a `State`, lowers its cost if it can, and says whether it did."""
