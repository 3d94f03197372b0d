"""Scores steplens's diagnosis on fresh recordings of programs whose fault, if any, is known.

Prints a Markdown table and totals. The exit status is 1 if a program could not be recorded, whatever the score.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recording import PROGRAMS, TIMEOUT_S, Failure, Recording, load, record

Json = dict[str, Any]
COLUMNS = (
    *("Program", "Fault", "Markers", "Steps", "Steps, fixed", "First finding", "Cause", "Line"),
    *("False alarms", "Further findings", "Predicted", "Measured", "Diff"),
)


@dataclass(frozen=True)
class Reading:
    """What steplens says of one recording. `findings` is None where it gave no list of them."""

    recording: Recording
    steps_by_rank: list[int]
    findings: list[Json] | None

    @property
    def steps_right(self) -> bool:
        truth = self.recording.truth
        return self.steps_by_rank == [truth.steps] * truth.ranks


@dataclass(frozen=True)
class Case:
    """One program. `sound` is its healthy or its fixed run."""

    name: str
    sound: Reading
    faulty: Reading | None = None
    diff: Json | None = None

    @property
    def first(self) -> Json:
        return self.faulty.findings[0] if self.faulty and self.faulty.findings else {}

    @property
    def further(self) -> list[Json]:
        return self.faulty.findings[1:] if self.faulty and self.faulty.findings else []

    @property
    def cause_right(self) -> bool:
        truth = self.sound.recording.truth
        expected = {"kind": truth.kind, "rank": truth.rank, "step": truth.step}
        return bool(self.first) and all(value in (None, self.first.get(key)) for key, value in expected.items())

    @property
    def line_right(self) -> bool:
        return self._points_at_fault(self.first)

    @property
    def diff_right(self) -> bool:
        if not self.diff or self.diff.get("verdict") != "slower" or not self.diff.get("changes"):
            return False
        return self._points_at_fault(self.diff["changes"][0])

    @property
    def gain(self) -> float:
        assert self.faulty
        return 1 - sum(self.sound.recording.step_ms) / sum(self.faulty.recording.step_ms)

    def _points_at_fault(self, item: Json) -> bool:
        return self.faulty is not None and self.faulty.recording.is_at_fault(item.get("file"), item.get("line"))


def ask(binary: str, *arguments: str | Path) -> Json | None:
    """A command's JSON, or None, with the reason on stderr."""
    words = [str(argument) for argument in arguments]
    try:
        done = subprocess.run([binary, *words, "--format", "json"], capture_output=True, text=True, timeout=TIMEOUT_S)
        if done.returncode == 0:
            answer: Json = json.loads(done.stdout)
            return answer
        reason = done.stderr.strip().partition("\n")[0] or f"exit status {done.returncode}"
    except (subprocess.TimeoutExpired, json.JSONDecodeError) as error:
        reason = str(error)
    print(f"{' '.join(words)}: {reason}", file=sys.stderr)
    return None


def read(binary: str, recording: Recording) -> Reading:
    steps = Counter(row["rank"] for row in (ask(binary, "show", "steps", recording.trace) or {}).get("rows", []))
    report = ask(binary, "report", recording.trace) or {}
    return Reading(recording, [steps[rank] for rank in sorted(steps)], report.get("findings"))


def examine(binary: str, name: str, root: Path, reuse: bool) -> Case:
    def obtain(fixed: bool) -> Recording:
        folder = root / name / ("fixed" if fixed else "as-written")
        if not reuse:
            print(f"Recording {name}{', fixed' if fixed else ''}", file=sys.stderr)
            record(name, folder, fixed)
        return load(name, folder)

    written = obtain(fixed=False)
    if written.truth.kind is None:
        return Case(name, read(binary, written))
    fixed = obtain(fixed=True)
    return Case(name, read(binary, fixed), read(binary, written), ask(binary, "diff", fixed.trace, written.trace))


def percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.0%}"


def describe(findings: list[Json]) -> str:
    return ", ".join(f"{finding['kind']} {percent(finding.get('cost_fraction'))}" for finding in findings)


def place(item: Json) -> str:
    return f"{Path(item['file']).name}:{item.get('line')}" if item.get("file") else "no line"


def steps_cell(reading: Reading) -> str:
    found = "/".join(map(str, reading.steps_by_rank)) or "0"
    return "yes" if reading.steps_right else f"**{found} of {reading.recording.truth.steps}**"


def diff_cell(case: Case) -> str:
    if case.diff is None:
        return "no answer"
    first = (case.diff.get("changes") or [{}])[0]
    return "yes" if case.diff_right else f"**{case.diff.get('verdict')}, {place(first)}**"


def row(case: Case) -> list[str]:
    truth = case.sound.recording.truth
    cells = {
        "Program": f"`{case.name}`",
        "Fault": truth.kind or "none",
        "Markers": "yes" if truth.markers else "no",
        "Steps": steps_cell(case.faulty or case.sound),
        "False alarms": "no answer" if case.sound.findings is None else describe(case.sound.findings),
    }
    if case.faulty:
        where = "".join(f", {key} {case.first[key]}" for key in ("rank", "step") if case.first.get(key) is not None)
        cells |= {
            "Steps, fixed": steps_cell(case.sound),
            "First finding": "no answer" if case.faulty.findings is None else case.first.get("kind", "none") + where,
            "Cause": "yes" if case.cause_right else "**no**",
            "Line": "yes" if case.line_right else f"**{place(case.first)}**",
            "Further findings": describe(case.further),
            "Predicted": percent(case.first.get("cost_fraction")),
            "Measured": percent(case.gain),
            "Diff": diff_cell(case),
        }
    return [cells.get(column, "") for column in COLUMNS]


def tally(results: Iterable[bool]) -> str:
    counts = Counter(results)
    return f"{counts[True]} of {counts.total()}"


def totals(cases: list[Case]) -> dict[str, str]:
    faulty = [case for case in cases if case.faulty]
    readings = [reading for case in cases for reading in (case.sound, case.faulty) if reading]
    unmarked = [reading for reading in readings if not reading.recording.truth.markers]
    answers = [case.sound.findings for case in cases if case.sound.findings is not None]
    errors = [100 * abs(case.first["cost_fraction"] - case.gain) for case in faulty if case.cause_right]
    return {
        "Steps right": f"{tally(reading.steps_right for reading in readings)} runs",
        "Steps right without markers": f"{tally(reading.steps_right for reading in unmarked)} runs",
        "Cause right": tally(case.cause_right for case in faulty),
        "Line right": tally(case.line_right for case in faulty),
        "False alarms": f"{sum(map(len, answers))}, on {tally(map(bool, answers))} healthy or fixed runs",
        "Further findings on faulty runs": str(sum(len(case.further) for case in faulty)),
        "Predicted cost against measured gain, where the cause is right": (
            f"median {statistics.median(errors):.0f} points apart, at most {max(errors):.0f}" if errors else "unknown"
        ),
        "`diff` right": tally(case.diff_right for case in faulty),
        "Runs that `report` gave no answer for": tally(reading.findings is None for reading in readings),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the steplens binary to score")
    parser.add_argument("names", nargs="*", metavar="NAME", help="programs to score (default: all)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recordings in this folder")
    parser.add_argument("--reuse", action="store_true", help="score the recordings in --keep, and record nothing")
    options = parser.parse_intermixed_args()
    if options.reuse and not options.keep:
        parser.error("--reuse needs --keep DIR")
    if not shutil.which(options.binary):
        parser.error(f"cannot run {options.binary}")
    if unknown := [name for name in options.names if name not in PROGRAMS]:
        parser.error(f"no program {', '.join(unknown)}; choose from {', '.join(PROGRAMS)}")

    cases, failed = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or PROGRAMS:
            try:
                cases.append(examine(options.binary, name, options.keep or Path(scratch), options.reuse))
            except Failure as failure:
                print(f"{name}: {failure}", file=sys.stderr)
                failed.append(name)

    for cells in (COLUMNS, ["---"] * len(COLUMNS), *map(row, cases)):
        print(f"| {' | '.join(cells)} |")
    print()
    for label, value in totals(cases).items():
        print(f"- {label}: {value}")
    if failed:
        print(f"- Not scored, for want of a recording: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
