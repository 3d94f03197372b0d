"""The wheel, as pip installs it."""

import email
import json
import os
import subprocess
import sys
import tarfile
import zipfile

import pytest
from kit import ROOT


def test_it_is_for_the_stable_abi_and_requires_nothing(wheel):
    assert "-cp310-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        assert {"steplens/py.typed", "steplens/_native.pyi", "steplens/_native.abi3.so"} <= set(archive.namelist())
        [metadata] = (name for name in archive.namelist() if name.endswith("/METADATA"))
        requirements = email.message_from_bytes(archive.read(metadata)).get_all("Requires-Dist")
    assert all("extra ==" in requirement for requirement in requirements)


def test_the_binary_the_viewer_the_probe_and_the_module_work_outside_the_checkout(installed):
    subprocess.run([ROOT / "scripts/check-install", installed.binary, installed.python], check=True)


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_it_works_on_other_pythons_which_have_no_packages(installed, examples, version):
    python = ROOT / ".pythons" / version / "bin/python"
    if not python.exists():
        pytest.skip(f"Python {version} is not installed")
    code = """if True:
        import steplens
        for name in steplens.__all__:
            getattr(steplens, name)
        run = steplens.open("loader")
        print(len(run.table("steps")), run.report().findings[0]["kind"], steplens.diff(run, run).verdict)
        try:
            run.table("steps").to_pandas()
        except ImportError as error:
            print(error)
    """
    output = subprocess.check_output([python, "-c", code], env={"PYTHONPATH": installed.packages}, text=True)
    assert output.splitlines() == ["8 input same", "this needs pandas: pip install pandas"]


def test_importing_it_and_making_a_table_load_next_to_nothing(installed, examples):
    code = """if True:
        import os, sys
        before = set(sys.modules)
        import steplens
        print(*set(sys.modules) - before)
        steplens.open("loader").table("steps")
        print(*(name for name in set(sys.modules) - before if not name.startswith("steplens")))
    """
    output = subprocess.check_output([installed.python, "-Sc", code], env={"PYTHONPATH": installed.packages}, text=True)
    assert output.splitlines() == ["steplens", "__future__"]


def test_python_finds_its_own_binary_without_path(installed):
    command = [installed.python, "-m", "steplens", "--version"]
    version = subprocess.check_output(command, env=installed.env | {"PATH": ""}, text=True)
    found = installed.run(
        "import steplens._binary as b, steplens; print(b.path(), steplens.__version__)"
    ).stdout.split()
    assert found == [installed.binary, version.split()[1]]


def test_the_source_distribution_has_all_that_cargo_reads(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    [sdist] = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        packed = {name.split("/", 1)[1] for name in archive.getnames()}
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT))
    targets = {os.path.relpath(it["src_path"], ROOT) for package in metadata["packages"] for it in package["targets"]}
    folders = [*ROOT.glob("crates/*/src"), *ROOT.glob("crates/*/c"), ROOT / "web/src"]
    sources = {str(path.relative_to(ROOT)) for folder in folders for path in folder.rglob("*") if path.is_file()}
    assert (targets | sources | {"Cargo.lock", "web/package-lock.json", "web/.npmrc"}) - packed == set()
    assert not any("node_modules" in name or name.endswith(".so") for name in packed)
