"""Scores and times `steplens record` beside Scalene and py-spy.

A program named `overhead*` prints its own elapsed seconds last. Any other writes what its marked lines cost to the
path in TRUTH_JSON, as those in bench/workloads do, and each profile is scored against the truth of its own run.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from timing import RELEASE

HERE = Path(__file__).resolve().parent
MIB = 2**20


@dataclass
class Cost:
    seconds: float = 0
    alloc_mb: float = 0
    copy_mb: float = 0
    leak: bool = False


@dataclass
class Run:
    output: str
    truth: dict[int, Cost]
    profile: dict[int, Cost]


@dataclass
class Tools:
    steplens: Path
    peers: Path

    def command(self, tool: str, program: Path, profile: Path) -> list[str | Path]:
        python, (name, *flags) = self.peers / "python", tool.split()
        spy = ["--format=raw", "--idle", "--nonblocking", "--subprocesses", "--full-filenames"]
        commands: dict[str, list[str | Path]] = {
            "alone": [python, program],
            "steplens": [self.steplens, "record", *flags, "-o", profile, "--", python, program],
            "scalene": [self.peers / "scalene", "run", *flags, "-o", profile, program],
            "py-spy": [self.peers / "py-spy", "record", *spy, "-o", profile, "--", python, program],
        }
        return commands[name]

    def run(self, tool: str, program: Path) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            profile, truth = Path(folder, "profile.json"), Path(folder, "truth.json")
            environment = os.environ | {"TRUTH_JSON": str(truth), "PYTHONDONTWRITEBYTECODE": "1"}
            environment["OPENBLAS_NUM_THREADS"] = "1"
            done = subprocess.run(self.command(tool, program, profile), env=environment, capture_output=True, text=True)
            # py-spy may fail to reap its child after it has written the profile.
            if done.returncode and not (tool == "py-spy" and profile.exists()):
                sys.exit(f"{tool} exited {done.returncode} on {program.name}: {done.stderr[-500:]}")
            if not truth.exists():
                return Run(done.stdout, {}, {})
            readers = {"steplens": self.read_steplens, "scalene": read_scalene, "py-spy": read_folded}
            return Run(done.stdout, read_truth(truth), defaultdict(Cost, readers[tool.split()[0]](profile, program)))

    def read_steplens(self, profile: Path, program: Path) -> dict[int, Cost]:
        show: list[str | Path] = [self.steplens, "show", "lines", profile, "--format=json"]
        costs: dict[int, Cost] = defaultdict(Cost)
        for row in json.loads(subprocess.run(show, check=True, capture_output=True).stdout)["rows"]:
            if row["file"] == str(program):
                cost = costs[row["line"]]
                cost.seconds += (row["host_us"] or 0) / 1e6
                cost.alloc_mb += (row["alloc_bytes"] or 0) / MIB
                cost.copy_mb += (row["copy_bytes"] or 0) / MIB
                cost.leak |= bool(row["leak"])
        return costs


def read_truth(path: Path) -> dict[int, Cost]:
    lines = (line for line in json.loads(path.read_text())["lines"] if "await" not in line.get("label", ""))
    return {it["line"]: Cost(it["seconds"], it["alloc_mb"], it["copy_mb"], it["leak"]) for it in lines}


def read_scalene(profile: Path, program: Path) -> dict[int, Cost]:
    whole = json.loads(profile.read_text())
    file, elapsed = whole["files"][str(program)], whole["elapsed_time_sec"]
    return {
        line["lineno"]: Cost(
            (line["n_cpu_percent_python"] + line["n_cpu_percent_c"] + line["n_sys_percent"]) / 100 * elapsed,
            line["n_malloc_mb"],
            line["n_copy_mb_s"] * elapsed,
            str(line["lineno"]) in file["leaks"],
        )
        for line in file["lines"]
    }


def read_folded(profile: Path, program: Path) -> dict[int, Cost]:
    costs: dict[int, Cost] = defaultdict(Cost)
    for stack, _, samples in (line.rpartition(" ") for line in profile.read_text().splitlines()):
        # A child's stack follows that of its parent.
        _, found, rest = stack.rpartition(";process ")[2].rpartition(f"({program}:")
        if found:
            costs[int(rest.partition(")")[0])].seconds += int(samples) / 100
    return costs


def misplaced(run: Run) -> float:
    """Half the summed difference between the true and the reported shares of the marked lines."""
    true = sum(cost.seconds for cost in run.truth.values())
    reported = sum(run.profile[line].seconds for line in run.truth) or 1
    return sum(abs(it.seconds / true - run.profile[line].seconds / reported) for line, it in run.truth.items()) / 2


def worst_error(run: Run, field: str) -> float:
    pairs = [(getattr(cost, field), getattr(run.profile[line], field)) for line, cost in run.truth.items()]
    return float(max((abs(reported / true - 1) for true, reported in pairs if true), default=0))


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def elapsed(run: Run) -> float:
    return float([line for line in run.output.splitlines() if line.replace(".", "").isdigit()][-1])


def score(program: Path, tools: Tools, count: int) -> None:
    timing = ["steplens", "steplens --no-perf", "scalene --cpu-only", "py-spy"]
    memory = ["steplens --memory", "scalene"]
    is_overhead, is_memory = program.name.startswith("overhead"), program.name.startswith("memory")
    runs: dict[str, list[Run]] = defaultdict(list)
    for _ in range(count):
        for tool in ["alone", *timing, *memory] if is_overhead else memory if is_memory else timing:
            runs[tool].append(tools.run(tool, program))
    print(program.name)
    alone = runs.pop("alone", [])
    for tool, own in runs.items():
        if is_overhead:
            ratios = [elapsed(run) / elapsed(base) for run, base in zip(own, alone, strict=True)]
            best = min(map(elapsed, own)) / min(map(elapsed, alone))
            result = f"slowdown {spread(ratios, '.2f')}, best against best {best:.2f}"
        elif is_memory:
            errors = (spread([worst_error(run, field) for run in own], ".0%") for field in ("alloc_mb", "copy_mb"))
            true = {(index, line) for index, run in enumerate(own) for line, it in run.truth.items() if it.leak}
            told = {(index, line) for index, run in enumerate(own) for line, it in run.profile.items() if it.leak}
            result = "worst line off by {} allocated, {} copied; ".format(*errors)
            result += f"{len(true & told)} of {len(true)} leaks, {len(told - true)} false"
        else:
            result = f"misplaced {spread([misplaced(run) for run in own], '.1%')}"
        print(f"  {tool:20}{result}", flush=True)


def install_peers() -> Path:
    folder, wanted = HERE.parent / "target/record-peers", HERE / "requirements-record.txt"
    installed = folder / wanted.name
    if not installed.exists() or installed.read_text() != wanted.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "--requirement", wanted], check=True)
        installed.write_text(wanted.read_text())
    return folder / "bin"


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run record", description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="default: those in bench/workloads")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--steplens", type=Path, default=RELEASE)
    args = parser.parse_args()
    tools = Tools(args.steplens, install_peers())
    for program in args.programs or sorted((HERE / "workloads").glob("*_*.py")):
        score(program.resolve(), tools, args.runs)


if __name__ == "__main__":
    main()
