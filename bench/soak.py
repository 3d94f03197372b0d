"""Holds `steplens view` under many clients that pan different runs on loopback, and fails if it suffers.

Each client keeps one connection, and now and then searches, selects an event or lists a table. Some of its requests go
over a connection that it closes at once. The server's memory is sampled throughout, and its CPU time after the end.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import job
from timing import RELEASE

WIDTH, TRACKS, PANS = 1920, 40, 12
#: The shares of a client's moves after which it asks for more than pixels, and after which it abandons a request.
ASKING, ABANDONING = 0.05, 0.02
#: The growth of memory from the second quarter of the time to the last that still counts as flat.
FLAT = 0.1
#: The share of a core that the server may use, from a second after its last client has gone.
IDLE = 0.05


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    abandoned: int = 0


class Client:
    def __init__(self, address: str, run: str, seed: int) -> None:
        self.address, self.run, self.chance, self.tally = address, run, random.Random(seed), Tally()
        self.connection = http.client.HTTPConnection(address, timeout=120)

    def path(self, route: str, query: dict[str, object]) -> str:
        return f"/api/{route}?{urlencode({'run': self.run, **query})}"

    def get(self, route: str, query: dict[str, object]) -> bytes:
        self.connection.request("GET", self.path(route, query))
        reply = self.connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            raise http.client.HTTPException(f"{reply.status} {body[:200]!r}")
        return body

    def abandon(self, start: float, end: float) -> None:
        """Each of these has its own range or filter, so that none is answered from a cache."""
        costly: list[tuple[str, dict[str, object]]] = [
            ("report", {"from": start, "to": end}),
            ("flame", {"from": start, "to": end}),
            ("search", {"q": "a", "at": start}),
            ("tables/events", {"filter": f"none-{start}", "set": "args", "format": "csv"}),
        ]
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("GET", self.path(*self.chance.choice(costly)))
            time.sleep(self.chance.uniform(0, 0.02))
        self.tally.abandoned += 1

    def views(self, whole: float) -> Iterator[tuple[float, float]]:
        while True:
            length = 0.2 * whole * 10 ** self.chance.uniform(-4, 0)
            start = self.chance.uniform(0, whole - (1 + PANS / 4) * length)
            yield from ((start + pan * length / 4, start + length + pan * length / 4) for pan in range(PANS))

    def pan(self, deadline: float) -> Tally:
        layout = json.loads(self.get("tracks", {}))
        ids = [track["id"] for group in layout["groups"] for track in group["tracks"]][:TRACKS]
        for start, end in self.views(layout["end_us"]):
            if time.monotonic() > deadline:
                break
            others: list[tuple[str, dict[str, object]]] = [
                ("search", {"q": "gelu", "at": start}),
                ("event", {"track": self.chance.choice(ids), "at": start, "within": end - start}),
                ("tables/kernels", {"from": start, "to": end, "ranks": 0}),
            ]
            try:
                began = time.monotonic()
                self.get("timeline", {"from": start, "to": end, "width": WIDTH, "tracks": ",".join(map(str, ids))})
                self.tally.seconds.append(time.monotonic() - began)
                if self.chance.random() < ASKING:
                    self.get(*self.chance.choice(others))
                if self.chance.random() < ABANDONING:
                    self.abandon(start, end)
            except (OSError, http.client.HTTPException) as error:
                self.tally.errors.append(f"{self.run}: {error!r}")
                self.connection.close()
        self.abandon(0, layout["end_us"] * self.chance.uniform(0.9, 1))
        self.connection.close()
        return self.tally


def usage(pid: int) -> tuple[float, int]:
    """A process's CPU seconds and resident bytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf("SC_PAGESIZE")


def run_names(address: str) -> list[str]:
    with closing(http.client.HTTPConnection(address)) as connection:
        while True:
            connection.request("GET", "/api/runs")
            listing: dict[str, Any] = json.load(connection.getresponse())
            if listing["searching"] is None:
                return [run["name"] for run in listing["runs"]]


def soak(pid: int, address: str, clients: int, seconds: float) -> bool:
    runs, resident = run_names(address), []
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        pans = [pool.submit(Client(address, runs[it % len(runs)], it).pan, deadline) for it in range(clients)]
        while time.monotonic() < deadline:
            resident.append(usage(pid)[1])
            time.sleep(0.25)
    tallies = [pan.result() for pan in pans]
    time.sleep(1)
    before = usage(pid)[0]
    time.sleep(2)
    idle = (usage(pid)[0] - before) / 2

    times = [it for tally in tallies for it in tally.seconds]
    errors = [it for tally in tallies for it in tally.errors]
    median, p95 = (1000 * statistics.quantiles(times, n=20)[cut] for cut in (9, 18))
    quarters = [statistics.median(resident[it * len(resident) // 4 : (it + 1) * len(resident) // 4]) for it in range(4)]
    print(f"{clients} clients, {len(runs)} runs, {seconds:.0f} s, {os.cpu_count()} cores")
    print(f"pans       {len(times)}, median {median:.1f} ms, p95 {p95:.1f} ms")
    print(f"abandoned  {sum(tally.abandoned for tally in tallies)}; then {idle:.1%} of a core in use")
    print(f"memory     {', '.join(f'{it / 1e6:.0f}' for it in quarters)} MB by quarter, peak {max(resident) / 1e6:.0f}")
    print(f"errors     {len(errors)}", *errors[:10], sep="\n  ")
    return not errors and quarters[3] <= (1 + FLAT) * quarters[1] and idle <= IDLE


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run soak", description=__doc__)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--runs", type=int, default=32, help="of two ranks each (default: 32)")
    parser.add_argument("--mb", type=float, default=10, help="the size of each rank's file (default: 10)")
    parser.add_argument("--memory-mb", default="4000", help="the server's; with little, it must load runs again")
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        for run in range(args.runs):
            job.write(Path(folder, f"run-{run}"), 2, args.mb, seed=run)
        command = [args.steplens, "view", folder, "--port", "0", "--no-open", "--memory-mb", args.memory_mb]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = urlsplit(server.stdout.readline()).netloc
                return 0 if soak(server.pid, address, args.clients, args.seconds) else 1
            finally:
                server.kill()


if __name__ == "__main__":
    sys.exit(main())
