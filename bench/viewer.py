"""Times `steplens view` beside its peers' servers on a trace that is grown to a given size.

Each server is started afresh for each run, and then asked for the same seeded stretches of the trace, 1,920 pixels
wide: a zoom to anywhere from the whole trace to a millionth of it, then three pans. No stretch is asked for twice.
"""

from __future__ import annotations

import argparse
import fcntl
import gzip
import http.client
import json
import os
import random
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from compare import TOOLS, grow, linked_afresh
from timing import RELEASE

WIDTH, TRACKS, ZOOMS, PORT = 1920, 50, 25, 7837

Get = Callable[[str], bytes]
#: Gives the path that asks for a stretch, in fractions of the whole trace.
Asker = Callable[[float, float], str]


@dataclass
class Figures:
    first_reply: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    peak_bytes: int = 0


def stretches() -> Iterator[tuple[float, float]]:
    chance = random.Random(1)
    for _ in range(ZOOMS):
        length = 0.5 * 10 ** chance.uniform(-5.7, 0)
        start = chance.uniform(0, 1 - 2 * length)
        yield from ((start + pan * length / 4, start + length + pan * length / 4) for pan in range(4))


def open_steplens(get: Get) -> Asker:
    layout = json.loads(get("/api/tracks"))
    tracks = [track for group in layout["groups"] for track in group["tracks"]]
    ids = ",".join(str(track["id"]) for track in sorted(tracks, key=lambda track: -track["events"])[:TRACKS])
    end = layout["end_us"]

    def ask(start: float, stop: float) -> str:
        return f"/api/timeline?from={start * end}&to={stop * end}&width={WIDTH}&tracks={ids}"

    get(ask(0, 1))
    return ask


def open_xprof(get: Get) -> Asker:
    whole = f"/data/plugin/profile/data?run=run&tag=trace_viewer@&host=host&resolution={WIDTH}"
    reply = get(whole)
    # XProf compresses its replies unasked. Sizes are taken as sent.
    reply = gzip.decompress(reply) if reply.startswith(b"\x1f\x8b") else reply
    begin, end = json.JSONDecoder().raw_decode(reply[reply.index(b'"fullTimespan":') + 15 :][:200].decode())[0]
    length = end - begin
    return lambda start, stop: f"{whole}&start_time_ms={begin + start * length}&end_time_ms={begin + stop * length}"


def connect(server: subprocess.Popen[bytes]) -> Get:
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=600)
    while server.poll() is None:
        try:
            connection.connect()
            break
        except ConnectionRefusedError:
            time.sleep(0.005)

    def get(path: str) -> bytes:
        connection.request("GET", path)
        reply = connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {body[:200]!r}")
        return body

    return get


def measure(tool: str, trace: Path, steplens: Path, figures: Figures) -> None:
    with linked_afresh(trace, "plugins/profile/run") as (logdir, _, environment):
        command: list[str | Path] = [TOOLS / tool, "--logdir", logdir, "--port", str(PORT)]
        if tool == "steplens":
            command = [steplens, "view", logdir, "--port", str(PORT), "--no-open"]
        started = time.perf_counter()
        server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
        try:
            get = connect(server)
            ask = (open_steplens if tool == "steplens" else open_xprof)(get)
            figures.first_reply.append(time.perf_counter() - started)
            for stretch in stretches():
                started = time.perf_counter()
                figures.sizes.append(len(get(ask(*stretch))))
                figures.seconds.append(time.perf_counter() - started)
        finally:
            server.kill()
            _, server.returncode, usage = os.wait4(server.pid, 0)
            figures.peak_bytes = max(figures.peak_bytes, usage.ru_maxrss * 1024)


def isolate() -> None:
    """XProf listens on every interface, so all of this runs in a network namespace that has only loopback."""
    if "STEPLENS_ISOLATED" not in os.environ:
        command = ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv]
        os.execvpe(command[0], command, os.environ | {"STEPLENS_ISOLATED": "1"})
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run viewer", description=__doc__)
    parser.add_argument("trace", type=Path, help="an XSpace; with no peers, also Chrome JSON")
    parser.add_argument("--mb", type=float, default=1000, help="the size to grow it to (default: 1000)")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", nargs="*", choices=["xprof-rs", "xprof"], default=["xprof-rs"])
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()
    isolate()

    figures = {tool: Figures() for tool in ["steplens", *args.peers]}
    with tempfile.TemporaryDirectory() as folder:
        trace = grow(args.trace, Path(folder), args.mb, compress=False)
        print(f"{args.trace.name} as {trace.stat().st_size / 1e6:.0f} MB, {os.cpu_count()} cores, {args.runs} runs")
        for _ in range(args.runs):
            for tool, of_tool in figures.items():
                measure(tool, trace, args.steplens, of_tool)
    print(f"{'':10}{'first reply':>13}{'median reply':>14}{'p95':>12}{'largest':>12}{'peak memory':>13}")
    for tool, each in figures.items():
        median, p95 = (1000 * statistics.quantiles(each.seconds, n=20)[cut] for cut in (9, 18))
        print(
            f"{tool:10}{statistics.median(each.first_reply):11.2f} s{median:11.2f} ms{p95:9.2f} ms"
            f"{max(each.sizes) / 1e3:9.0f} KB{each.peak_bytes / 1e6:10.0f} MB"
        )


if __name__ == "__main__":
    main()
