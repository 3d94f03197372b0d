"""What a recording's own records say of memory, by marked line."""

from collections import Counter, defaultdict

import pytest
from recording import Recording

MIB = 1 << 20
# Begins a program, at the indentation of the tests.
LIBC = """
        import ctypes
        libc, P, MIB = ctypes.CDLL(None, use_errno=True), ctypes.c_void_p, 1 << 20
        for name in "malloc calloc realloc reallocarray aligned_alloc memalign valloc pvalloc mmap mremap".split():
            getattr(libc, name).restype = P
"""


def about(mebibytes, rel=0.05):
    return pytest.approx(mebibytes, rel=rel, abs=1)


def by_line(job):
    """A function from a mark, or None for threads without a frame, to MiB by measure and the pids behind them."""
    recording, lines, pids = Recording(job.path), defaultdict(Counter), defaultdict(set)
    for record in recording.allocations:
        own = [line for code, line in recording.frames(record.stack) if code.file == str(job.script)]
        number = own[-1] if own else 0 if record.stack else None
        line = lines[number]
        line["peak"] = max(line["peak"], line["live"] + record.rise_bytes / MIB)
        line["live"] += (record.allocated_bytes - record.freed_bytes) / MIB
        for measure in ("allocated", "python", "copied"):
            line[measure] += getattr(record, f"{measure}_bytes") / MIB
        pids[number].add(recording.processes[record.process].pid)

    def of(mark):
        number = mark and job.number(mark)
        return Counter({**lines[number], "pids": pids[number]})

    return of
