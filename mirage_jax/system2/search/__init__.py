"""The default miner: one cost, a few moves, and one loop that tries them."""
