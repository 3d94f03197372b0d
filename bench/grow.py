#!/usr/bin/env python3
"""Make a large trace from a real small one by repeating it along the time axis.

    grow.py SOURCE OUT --mb 1000

SOURCE is an XSpace (*.xplane.pb) or a Chrome JSON trace (*.json, *.json.gz). Times and
link ids are shifted in each copy, so launches still find their kernels, and every total
is the source's total times the number of copies, which is printed. Needs numpy.

A grown trace has no more distinct names than its source, and its shifted varints have a
fixed width. It measures throughput; it is not a sample of the format.
"""

from __future__ import annotations

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

ID_STRIDE = 100_000
LINK_STATS = {"correlation_id", "run_id", "_p", "_c"}
STEP_STATS = {"group_id", "step_num"}


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, at


def varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


@dataclass
class Field:
    number: int
    integer: int
    payload: bytes
    raw: bytes


def fields(data: bytes) -> Iterator[Field]:
    at = 0
    while at < len(data):
        start = at
        tag, at = read_varint(data, at)
        integer, size = 0, {1: 8, 5: 4}.get(tag & 7, 0)
        if tag & 7 == 0:
            integer, at = read_varint(data, at)
        elif tag & 7 == 2:
            size, at = read_varint(data, at)
        at += size
        yield Field(tag >> 3, integer, data[at - size : at], data[start:at])


def first(data: bytes, number: int) -> Field:
    return next((f for f in fields(data) if f.number == number), Field(number, 0, b"", b""))


def header(number: int, size: int) -> bytes:
    return varint(number << 3 | 2) + varint(size)


class Template:
    """Protobuf bytes with holes: varints that advance by a fixed step in each copy."""

    def __init__(self, copies: int) -> None:
        self.copies = copies
        self.data = bytearray()
        self.holes: list[tuple[int, int, int, int]] = []  # position, width, first value, step

    def hole(self, number: int, value: int, step: int) -> None:
        self.data += varint(number << 3)
        width = min(10, len(varint(value + step * self.copies)))
        self.holes.append((len(self.data), width, value, step))
        self.data += bytes(width)

    def nest(self, number: int, inner: Template) -> None:
        self.data += header(number, len(inner.data))
        self.holes += [(at + len(self.data), *rest) for at, *rest in inner.holes]  # type: ignore[misc]
        self.data += inner.data

    def write(self, out: BinaryIO) -> None:
        buffer = np.frombuffer(self.data, dtype=np.uint8).copy()
        at, width, value, step = np.array(self.holes, dtype=np.uint64).reshape(-1, 4).T
        for copy in range(self.copies):
            shifted = value + step * np.uint64(copy)
            for index in range(int(width.max(initial=0))):
                used = width > index
                bits = (shifted[used] >> np.uint64(7 * index)) & np.uint64(0x7F)
                more = (width[used] > index + 1).astype(np.uint64) << np.uint64(7)
                buffer[at[used] + np.uint64(index)] = bits | more
            out.write(buffer.data)


def event_template(event: bytes, copies: int, period_ps: int, steps: dict[int, int]) -> Template:
    template = Template(copies)
    template.data += first(event, 1).raw  # serializers write fields in the order of their numbers
    if not first(event, 5).raw:  # an aggregate has no start
        template.hole(2, first(event, 2).integer, period_ps)
    for field in fields(event):
        step = steps.get(first(field.payload, 1).integer) if field.number == 4 else None
        if step:
            stat = Template(copies)
            for part in fields(field.payload):
                if part.number in (3, 4):
                    stat.hole(part.number, part.integer, step)
                else:
                    stat.data += part.raw
            template.nest(4, stat)
        elif field.number > 2:
            template.data += field.raw
    return template


def stat_steps(plane: bytes, period_ps: int) -> dict[int, int]:
    """How far each stat of this plane advances per copy, by stat id."""
    by_name = {"device_offset_ps": period_ps}
    by_name |= dict.fromkeys(LINK_STATS, ID_STRIDE) | dict.fromkeys(STEP_STATS, 100)
    entries = (first(f.payload, 2).payload for f in fields(plane) if f.number == 5)
    named = ((first(e, 1).integer, first(e, 2).payload.decode()) for e in entries)
    return {stat: by_name[name] for stat, name in named if name in by_name}


def grow_xspace(data: bytes, out: BinaryIO, size: int) -> int:
    planes = [f.payload for f in fields(data) if f.number == 1]
    starts, ends, event_bytes = [], [], 0
    for line in (f.payload for plane in planes for f in fields(plane) if f.number == 3):
        base_ps = first(line, 3).integer * 1000
        for event in (f for f in fields(line) if f.number == 4):
            starts.append(base_ps + first(event.payload, 2).integer)
            ends.append(starts[-1] + first(event.payload, 3).integer)
            event_bytes += len(event.raw)
    period_ps = (max(ends) - min(starts)) // 1000 * 1000 + 1_000_000
    copies = max(1, round(size / event_bytes))

    for plane in planes:
        steps = stat_steps(plane, period_ps)
        lines = []
        for line in (f.payload for f in fields(plane) if f.number == 3):
            events = Template(copies)
            for payload in (f.payload for f in fields(line) if f.number == 4):
                events.nest(4, event_template(payload, copies, period_ps, steps))
            head = b"".join(f.raw for f in fields(line) if f.number < 4)
            tail = b"".join(f.raw for f in fields(line) if f.number > 4 and f.number != 9)
            length = len(head) + len(events.data) * copies + len(tail)
            lines.append((header(3, length) + head, events, tail))
        before = b"".join(f.raw for f in fields(plane) if f.number < 3)
        after = b"".join(f.raw for f in fields(plane) if f.number > 3)
        body = sum(len(head) + len(e.data) * copies + len(tail) for head, e, tail in lines)
        out.write(header(1, len(before) + body + len(after)) + before)
        for head, events, tail in lines:
            out.write(head)
            events.write(out)
            out.write(tail)
        out.write(after)
    out.write(b"".join(f.raw for f in fields(data) if f.number != 1))
    return copies


SHIFTED = re.compile(
    r'("(?:ts|id|correlation|[Ee]xternal id|Sequence number|Python id|Python parent id)": ?'
    r"|ProfilerStep#)(\d+)"
)


def grow_json(text: str, out: BinaryIO, size: int) -> int:
    start = text.index("[", max(0, text.find('"traceEvents"')))
    events, end = json.JSONDecoder().raw_decode(text, start)
    spans = [(e["ts"], e["ts"] + e.get("dur", 0)) for e in events if e.get("ph") == "X"]
    period_us = int(max(b for _, b in spans) - min(a for a, _ in spans)) + 2
    markers = {e["name"] for e in events if str(e.get("name")).startswith("ProfilerStep#")}

    body = text[start + 1 : end - 1].rstrip()
    parts = SHIFTED.split(body.replace("%", "%%"))
    keys, values = parts[1::3], [int(v) for v in parts[2::3]]
    pattern = "".join(a + b + "%d" for a, b in zip(parts[::3], keys, strict=False)) + parts[-1]
    id_stride = 1 + max((v for k, v in zip(keys, values, strict=True) if not k.startswith('"ts"')), default=0)
    by_key = {'"ts"': period_us, "Prof": len(markers)}
    step = np.array([by_key.get(key[:4], id_stride) for key in keys])
    base = np.array(values)

    copies = max(1, round(size / len(body)))
    out.write(text[: start + 1].encode())
    for copy in range(copies):
        out.write((b"," if copy else b"") + (pattern % tuple((base + step * copy).tolist())).encode())
    out.write(b"\n" + text[end - 1 :].encode())
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--mb", type=float, default=1000, help="rough size of OUT")
    args = parser.parse_args()

    data = args.source.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    size = int(args.mb * 1e6)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with args.out.open("wb") as out:
        is_xspace = ".xplane." in args.source.name
        copies = grow_xspace(data, out, size) if is_xspace else grow_json(data.decode(), out, size)
    print(copies)


if __name__ == "__main__":
    main()
