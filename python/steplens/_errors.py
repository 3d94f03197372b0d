"""What steplens raises."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._summaries import Diff


class Error(Exception):
    """The base of steplens's exceptions."""


class InputError(Error):
    """An input or the environment is at fault, where a command would exit with 1."""


class NotFoundError(InputError, FileNotFoundError):
    """A path leads nowhere."""


class UsageError(Error, ValueError):
    """What is asked for cannot be, such as a table or a rank that does not exist. A command would exit with 2."""


class RegressionError(Error):
    """The new run is slower by more than `fail_over`, where the command would exit with 3."""

    diff: "Diff"


class Handover(Exception):  # noqa: N818
    """Never reaches a caller: a machine of a cluster has done its turn. The argument is the part that it made."""


class TraceWarning(UserWarning):
    """A trace is damaged or incomplete."""


for _public in (Error, InputError, NotFoundError, UsageError, RegressionError, TraceWarning):
    _public.__module__ = "steplens"
