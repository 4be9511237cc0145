"""Reads a language's syntax off its commands: phrases, classes, brackets, roles and skeletons."""
