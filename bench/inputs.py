"""Times `report` on a Perfetto trace and on an Nsight Systems export that are generated at a given size.

Every figure is of a whole process, with the input in the page cache.
"""

from __future__ import annotations

import argparse
import os
import sqlite3
import statistics
import tempfile
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from grow import header, varint
from timing import RELEASE, measure

THREADS, NAMES, SLICES = 8, 200, 1000
NSIGHT_BYTES_A_LAUNCH = 150


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def message(field: int, *parts: bytes) -> bytes:
    return header(field, sum(map(len, parts))) + b"".join(parts)


def opening(thread: int) -> bytes:
    """As the SDK begins a sequence: with its track, its names, and a clock that counts from event to event."""
    boot, own = message(1, number(1, 6), number(2, 10**9)), message(1, number(1, 64), number(2, 0), number(3, 1))
    names = [message(2, number(1, iid), message(2, b"op %d" % iid)) for iid in range(1, NAMES + 1)]
    return message(
        1,
        number(10, thread),
        number(13, 1),
        message(6, boot, own),
        message(12, *names, message(3, number(1, 1), message(2, b"shape"))),
        message(59, number(58, 64), message(11, number(11, thread))),
        message(60, number(1, thread), message(4, number(1, 1), number(2, thread))),
    )


def slices(thread: int) -> bytes:
    def packet(*event: bytes) -> bytes:
        return message(1, number(8, 1500), number(10, thread), number(13, 2), message(11, *event))

    def pair(position: int) -> bytes:
        argument = message(4, number(1, 1), message(6, b"float32[%d, 4096, 1024]" % position))
        return packet(number(9, 1), number(10, position % NAMES + 1), argument) + packet(number(9, 2))

    return b"".join(map(pair, range(SLICES)))


def perfetto(path: Path, size: int, is_packed: bool) -> int:
    threads = range(1, THREADS + 1)
    block = b"".join(map(slices, threads))
    copies, stored = max(size // len(block), 1), message(1, message(50, zlib.compress(block))) if is_packed else block
    with path.open("wb") as out:
        out.write(b"".join(map(opening, threads)))
        out.writelines(stored for _ in range(copies))
    return copies * THREADS * SLICES


def nsight(path: Path, size: int) -> int:
    count = size // NSIGHT_BYTES_A_LAUNCH
    rows = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT"
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            CREATE TABLE StringIds AS {rows} i AS id, iif(i = 1, 'cudaLaunchKernel_v7000', 'kernel ' || i) AS value
                FROM n LIMIT {NAMES + 1};
            CREATE TABLE NVTX_EVENTS AS {rows} i * 10000 AS start, i * 10000 + 6000 AS end, 59 AS eventType,
                'aten::mm, seq = ' || i || ', op_id = ' || i AS text, 16777217 AS globalTid FROM n;
            INSERT INTO NVTX_EVENTS {rows} i * 10000 - 500, i * 10000 + 9999000, 59, 'step ' || (i / 1000), 16777217
                FROM n WHERE i % 1000 = 1;
            CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS {rows} i * 10000 + 1000 AS start, i * 10000 + 5000 AS end,
                16777217 AS globalTid, i AS correlationId, 1 AS nameId FROM n;
            CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS {rows} i * 10000 + 7000 AS start, i * 10000 + 15000 AS end,
                0 AS deviceId, 7 AS streamId, i AS correlationId, 16777216 AS globalPid,
                i % {NAMES} + 2 AS demangledName, 128 AS gridX, 256 AS blockX FROM n;
        """)
    return 3 * count


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run inputs", description=__doc__)
    parser.add_argument("--mb", type=float, default=1000, help="about the size of each, unpacked (default: 1000)")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()
    size = int(args.mb * 1e6)
    writers: dict[str, Callable[[Path], int]] = {
        "Perfetto": lambda path: perfetto(path, size, is_packed=False),
        "Perfetto, zlib": lambda path: perfetto(path, size, is_packed=True),
        "Nsight Systems": lambda path: nsight(path, size),
    }
    print(f"{f'{os.cpu_count()} cores':16}{'stored':>9}{'spans':>13}{'median':>10}{'peak memory':>14}")
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "input")
            spans = write(path)
            os.sync()  # Otherwise the write-back competes with the first runs.
            samples = [measure([args.steplens, "report", path]) for _ in range(args.runs)]
            seconds, peak = statistics.median(s.seconds for s in samples), max(s.peak_bytes for s in samples)
            stored = path.stat().st_size
            print(f"{name:16}{stored / 1e6:6.0f} MB{spans:13,}{seconds:8.2f} s{peak / 1e6:11.0f} MB", flush=True)


if __name__ == "__main__":
    main()
