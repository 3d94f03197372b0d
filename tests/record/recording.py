"""Reads a recording as docs/recording-format.md describes it, with none of steplens's code."""

import struct
import zlib
from collections import Counter
from types import SimpleNamespace

STATES = ["python", "native", "system", "blocked", "gil", "runnable"]
ROLES = ["main", "launcher", "loader-worker", "child"]
# By field number. A name with $ is text.
RECORDS = {
    1: ("headers", "start_unix_ns $host $command rate_hz has_memory $recorder"),
    2: ("processes", "id pid parent $name role rank world_size $python start_ns end_ns has_memory"),
    3: ("threads", "id process tid $name"),
    4: ("sources", "$path $text"),
    5: ("codes", "id $file $function first_line is_user"),
    6: ("stacks", "id parent code line"),
    7: ("samples", "thread stack state start_ns duration_ns"),
    8: ("awaits", "process stack tasks start_ns duration_ns"),
    9: ("allocations", "process stack time_ns allocated_bytes python_bytes freed_bytes rise_bytes copied_bytes"),
    10: ("footprints", "process time_ns resident_bytes live_bytes"),
    11: ("pauses", "start_ns end_ns"),
    14: ("progress", "time_ns cpu_ns peak_bytes samples torn late lost_allocations"),
    15: ("ends", "status"),
}


def fields(data):
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value |= (data[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 0x80:
                return value

    while at < len(data):
        key, value = varint(), varint()
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        yield key >> 3, value


def record(data, names):
    found = dict(fields(data))
    values = {}
    for number, name in enumerate(names.split(), 1):
        values[name.lstrip("$")] = found.get(number, b"").decode() if name[0] == "$" else found.get(number, 0)
    return SimpleNamespace(**values)


class Recording:
    def __init__(self, path):
        data = path.read_bytes()
        assert data[:16] == b"\x89steplens\r\n\x1a" + struct.pack("<I", 1)
        for name, _ in RECORDS.values():
            setattr(self, name, [])
        at = 16
        while at + 12 <= len(data):
            marker, length, checksum = struct.unpack_from("<4sII", data, at)
            body, at = data[at + 12 : at + 12 + length], at + 12 + length
            if len(body) < length:
                break
            assert (marker, checksum) == (b"\xb5BLK", zlib.crc32(body))
            for number, value in fields(body):
                if number in RECORDS:
                    name, names = RECORDS[number]
                    getattr(self, name).append(record(value, names))
        for name in ("processes", "threads", "codes", "stacks"):
            setattr(self, name, {it.id: it for it in getattr(self, name)})

    def frames(self, stack):
        """(code, line) for each frame, outermost first."""
        frames = []
        while stack:
            node = self.stacks[stack]
            frames.append((self.codes[node.code], node.line))
            stack = node.parent
        return frames[::-1]

    def user_stacks(self):
        """Seconds by (function, line) for each of the user's frames."""
        seconds = Counter()
        for sample in self.samples:
            frames = tuple((code.function, line) for code, line in self.frames(sample.stack) if code.is_user)
            seconds[frames] += sample.duration_ns / 1e9
        return seconds
