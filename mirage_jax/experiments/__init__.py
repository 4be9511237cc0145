"""Scoring, ablations, baselines, and the runs and report behind `mirage reproduce`."""
