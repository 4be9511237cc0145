"""Runs systems by training sizes by seeds on a task, and sums them up as a table and a plot."""
