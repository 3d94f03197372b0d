import json
import random
import subprocess

import pytest


@pytest.fixture
def run(binary):
    """Runs the binary, which may fail but not panic."""

    def run(*args, **options):
        done = subprocess.run([binary, *map(str, args)], capture_output=True, **options)
        assert done.returncode in range(4) and b"panicked" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def answer(steplens):
    return lambda *args: json.loads(steplens(*args, "--format", "json"))


@pytest.fixture
def pick(show):
    """The values of some columns in each row of a table."""
    return lambda table, columns, *args: [tuple(row[it] for it in columns.split()) for row in show(table, *args)]


@pytest.fixture
def refusal(run):
    """The message of a report that must fail."""

    def refusal(path):
        done = run("report", path)
        assert done.returncode == 1 and not done.stdout
        return done.stderr.decode()

    return refusal


@pytest.fixture
def chrome(steplens, tmp_path):
    """The events of a run as Chrome JSON has them, which shows their arguments and flows."""

    def chrome(path):
        steplens("convert", path, "--to", "chrome", "-o", tmp_path / "out.json")
        return json.loads((tmp_path / "out.json").read_text())["traceEvents"]

    return chrome


@pytest.fixture
def survives(run, tmp_path):
    """Cuts a file and changes its bytes at seeded places. Each copy opens, or is refused by name."""

    def survives(data, name="damaged", tries=12):
        generator, path = random.Random(1), tmp_path / name
        for attempt in range(tries):
            copy = bytearray(data[: generator.randrange(1, len(data))] if attempt % 3 == 0 else data)
            for _ in range(attempt % 3 * 8):
                copy[generator.randrange(len(copy))] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
            path.write_bytes(copy)
            for command in (["report"], ["show", "kernel-stats"]):
                done = run(*command, path)
                assert done.returncode == 0 or name.encode() in done.stderr

    return survives
