"""`python -m steplens` is the command line, also where its folder is not on PATH."""

import os
import signal
import sys

from . import _binary
from ._errors import Error

if __name__ == "__main__":
    # Python ignores these, which a recorded job would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(_binary.path(), ["steplens", *sys.argv[1:]])
    except (Error, OSError) as error:
        sys.exit(f"error: {error}")
