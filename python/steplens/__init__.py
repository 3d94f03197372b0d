"""A profiler for machine-learning jobs: where does my step go?

run = steplens.open("logs/")
print(run.report())
run.table("kernels").to_pandas()
"""

import sys

# Not from `typing`, which takes longer to import than all of this.
TYPE_CHECKING = False

# Each name's module is imported at its first use, so a job that only records loads nothing that analyses.
_MODULES = {
    "_errors": ["Error", "InputError", "NotFoundError", "RegressionError", "TraceWarning", "UsageError"],
    "_run": ["Run", "catalog", "diff", "open"],
    "_summaries": ["Change", "Diff", "Finding", "Report"],
    "_table": ["Table"],
    "_viewer": ["Page", "Viewer"],
    "tracing": ["Trace", "trace"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ._errors import Error as Error
    from ._errors import InputError as InputError
    from ._errors import NotFoundError as NotFoundError
    from ._errors import RegressionError as RegressionError
    from ._errors import TraceWarning as TraceWarning
    from ._errors import UsageError as UsageError
    from ._run import Run as Run
    from ._run import catalog as catalog
    from ._run import diff as diff
    from ._run import open as open
    from ._summaries import Change as Change
    from ._summaries import Diff as Diff
    from ._summaries import Finding as Finding
    from ._summaries import Report as Report
    from ._table import Table as Table
    from ._viewer import Page as Page
    from ._viewer import Viewer as Viewer
    from .tracing import Trace as Trace
    from .tracing import trace as trace

    __version__: str
else:
    # `import *` must not hide the built-in `open`.
    __all__ = [name for name in _HOMES if name != "open"]

    def __getattr__(name):
        if name == "__version__":
            from ._native import VERSION

            return VERSION
        if name not in _HOMES:
            raise AttributeError(f"module 'steplens' has no attribute {name!r}")
        value = globals()[name] = getattr(__import__(_HOMES[name], globals(), fromlist=[name], level=1), name)
        return value

    def __dir__():
        return sorted({*globals(), *_HOMES, "__version__"})


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Adds `%%steplens`. `%load_ext steplens` calls this, and so does importing the package in a notebook."""
    from ._magic import register

    register(shell)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
