"""Kernels, devices and steps survive an export, for our own traces and for other people's if those are at hand."""

import json
import subprocess

import pytest
import synthetic
from kit import ROOT

CORPUS = ROOT.parent / "shared/corpus"

TABLES = {
    "kernels": ["name", "count", "total_us", "min_us", "max_us"],
    "devices": ["rank", "device", "span_us", "busy_us"],
    "steps": ["rank", "name", "duration_us", "inferred"],
}


def files(folder):
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [path for path in found if path.suffix not in (".md", ".txt", ".py", ".pyc", ".nvtxt")]


@pytest.fixture
def survives(binary, steplens, tmp_path):
    """Tells whether `path` is a trace, and if so checks it."""

    def rows(table, path):
        shown = subprocess.run([binary, "show", table, path, "--format", "json"], capture_output=True)
        if shown.returncode == 0:
            return [[row[column] for column in TABLES[table]] for row in json.loads(shown.stdout)["rows"]]

    def check(path, forms, tables):
        if (kernels := rows("kernels", path)) is None:
            return False
        for form in forms:
            steplens("convert", path, "--to", form, "-o", tmp_path / "out")
            for table in tables:
                want = kernels if table == "kernels" else rows(table, path)
                assert rows(table, tmp_path / "out") == want, (path, form, table)
        return True

    return check


def test_our_own_traces(survives, tmp_path):
    made = [synthetic.kineto(tmp_path / "gpu.json", 1)]
    made += [synthetic.gpu_space(tmp_path / "gpu.xplane.pb", 1), synthetic.tpu_space(tmp_path / "tpu.xplane.pb", 1)]
    assert all(survives(path, ["chrome", "perfetto"], TABLES) for path in [*made, ROOT / "examples/ddp"])
    assert sum(survives(path, ["chrome", "perfetto"], TABLES) for path in files(ROOT / "tests/fixtures")) >= 6


@pytest.mark.skipif(not CORPUS.is_dir(), reason="there is no corpus")
def test_the_corpus(survives):
    assert sum(survives(path, ["chrome"], ["kernels"]) for path in files(CORPUS)) > 0
