"""`with steplens.trace(logdir):` records a region of a program, with its framework's profiler and with samples.

Frameworks are used through their public functions alone, and nothing in them is assigned. The modules here begin with
an underscore, by which analyses know that their frames are not the user's even where a tracer records no folders.
"""

from ._region import Trace, trace

__all__ = ["Trace", "trace"]
