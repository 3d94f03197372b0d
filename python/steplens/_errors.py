"""What steplens raises."""


class Error(Exception):
    """The base of steplens's exceptions."""


class InputError(Error):
    """An input or the environment is at fault, where a command would exit with 1."""


class UsageError(Error, ValueError):
    """What is asked for cannot be, such as a table or a rank that does not exist. A command would exit with 2."""


class TraceWarning(UserWarning):
    """A trace is damaged or incomplete."""
