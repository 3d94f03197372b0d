"""Writes databases shaped like the exports of Nsight Systems. A table has the columns that its rows name."""

import sqlite3
from collections import defaultdict
from contextlib import closing

KERNELS, CALLS, RANGES = "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME", "NVTX_EVENTS"
SESSION_NS = 1_700_000_000 * 10**9


def owner(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class Export:
    def __init__(self):
        self.tables, self.strings, self.launches = defaultdict(list), {}, defaultdict(int)
        self.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=SESSION_NS)

    def text(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table, times=None, /, **row):
        """`times` are a start and an end in microseconds."""
        if times:
            row |= {"start": times[0] * 1000, "end": times[1] and times[1] * 1000}
        self.tables[table].append(row)

    def call(self, name, times, pid=10):
        self.launches[pid] += 1
        self.add(CALLS, times, globalTid=owner(pid, pid), correlationId=self.launches[pid], nameId=self.text(name))
        return self.launches[pid]

    def work(self, table, call, at, times, pid=10, device=0, **row):
        launch = self.call(call, (at, at + 5), pid)
        self.add(table, times, deviceId=device, streamId=7, correlationId=launch, globalPid=owner(pid), **row)

    def kernel(self, name, at, times, **row):
        self.work(KERNELS, "cudaLaunchKernel_v7000", at, times, demangledName=self.text(name), **row)

    def range(self, text, times, kind=59, pid=10, **row):
        self.add(RANGES, times, eventType=kind, text=text, globalTid=owner(pid, pid), **row)

    def write(self, path, script=""):
        strings = {"StringIds": [{"id": number, "value": text} for text, number in self.strings.items()]}
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA synchronous = OFF")
            for table, rows in (strings | self.tables).items():
                columns = list(dict.fromkeys(column for row in rows for column in row)) or ["id"]
                database.execute(f"CREATE TABLE {table} ({', '.join(f'[{it}]' for it in columns)})")
                values = [[row.get(column) for column in columns] for row in rows]
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
            database.commit()
            database.executescript(script)
        return path


def job(steps=4, pids=(10,), slow=0):
    """Steps of 1 ms. In each, an op launches a kernel of 600 µs, and `slow` more."""
    export = Export()
    for device, pid in enumerate(pids):
        for step in range(steps):
            at = 1000 * (step + 1)
            export.range(f"step {step}", (at, at + 1000), pid=pid)
            export.range(f"aten::mm, seq = {step}, op_id = 9, sizes = [[8, 4], [4, 2]]", (at + 10, at + 50), pid=pid)
            shape = {"gridX": 4, "gridY": 2, "gridZ": 1, "blockX": 128, "blockY": 1, "blockZ": 1}
            export.kernel("gemm", at + 20, (at + 100, at + 700 + slow), pid=pid, device=device, **shape)
    return export
