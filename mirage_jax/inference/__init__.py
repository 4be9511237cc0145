"""The loop of algorithm 1: anonymize, let the network take a step, remember the results, repeat."""
