"""A profiler for machine-learning jobs: where does my step go?"""

# Not from `typing`, which takes longer to import than all of this.
TYPE_CHECKING = False

# Each name's module is imported at its first use, so a job that only records loads nothing that analyses.
_HOMES = {
    "Error": "_errors",
    "InputError": "_errors",
    "TraceWarning": "_errors",
    "UsageError": "_errors",
}

__all__ = ["Error", "InputError", "TraceWarning", "UsageError"]

if TYPE_CHECKING:
    from ._errors import Error, InputError, TraceWarning, UsageError
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'steplens' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(_HOMES[name], globals(), fromlist=[name], level=1), name)
        return value

    def __dir__():
        return sorted({*globals(), *_HOMES})
