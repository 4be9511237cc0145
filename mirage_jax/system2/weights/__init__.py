"""How likely each answer of a learned grammar is, and why it may be wrong."""
