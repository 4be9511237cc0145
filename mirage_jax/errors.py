"""The errors that Mirage raises on purpose. The command line prints them without a traceback."""


class MirageError(Exception):
    """Something that the user can put right. The message says what."""


class InputError(MirageError, ValueError):
    """A file, a command or a setting is malformed."""


class LimitError(InputError):
    """An input is larger than one of the values in `mirage_jax.limits`."""


class InductionError(MirageError):
    """No grammar explains enough of the pairs."""


class CheckpointError(MirageError):
    """A checkpoint is missing, damaged, too new, or belongs to another run."""


class TrainingError(MirageError):
    """A run stopped before its last step."""


class StepError(MirageError):
    """The network's output for a step is malformed, or makes no progress."""
