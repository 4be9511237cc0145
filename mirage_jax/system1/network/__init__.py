"""The Transformer, its initial weights, its greedy decoder and its accuracy."""
