"""The CSCG extractor: algorithms 2 and 3 of the paper, on episodes decoded by a cloned HMM."""
