"""The commands of `mirage`. Each is a thin absl script; all flags are defined in this package."""
