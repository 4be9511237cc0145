"""`make benchmark`: Mirage against a PyTorch peer. `docs/performance.md` gives the method."""
