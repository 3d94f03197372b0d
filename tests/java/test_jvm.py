"""The jar in a plain JVM. The programs are in java/test/steplens/Scenarios.java."""

import re
import runpy
import subprocess
import zipfile
from pathlib import Path

import pytest
from kit import wait_for


@pytest.fixture
def stream(tmp_path):
    return tmp_path / "profile.bin"


@pytest.fixture
def scenario(java, stream, tmp_path):
    def run(name, *flags, status=0):
        unpacked = tmp_path / "tmp"
        unpacked.mkdir()
        done = java.run(java.command(f"-Djava.io.tmpdir={unpacked}", *flags, "steplens.Scenarios", name, stream))
        assert done.returncode == status, done.stdout + done.stderr
        assert "WARNING in native method" not in done.stdout + done.stderr
        assert list(unpacked.iterdir()) == []
        return done

    return run


def test_junit(java, tmp_path):
    if not java.has_junit:
        pytest.skip("JUnit is not installed: see scripts/setup-java")
    launcher = [f"-Djava.io.tmpdir={tmp_path}", "org.junit.platform.console.ConsoleLauncher", "--disable-ansi-colors"]
    launcher += [] if java.runs_spark else ["--exclude-classname", ".*ProfileFileTest"]
    more_classes = [*java.junit, java.spark / "jars/*"]
    done = java.run(java.command(*launcher, "--scan-classpath", java.classes, more_classes=more_classes))
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) tests successful", done.stdout)[1]) > 0


def test_nvtx_ranges_keep_their_nesting_threads_and_attributes(scenario, stream, spans, names):
    scenario("nested")
    assert names(stream) == {"batch": 10, "décode": 10, "join": 10, "elsewhere": 1}
    found = sorted(spans(stream), key=lambda span: span["ts"])
    batches, joins, [other] = (
        [span for span in found if span["name"] == name] for name in ("batch", "join", "elsewhere")
    )
    for number, (batch, join) in enumerate(zip(batches, joins, strict=True)):
        assert batch["ts"] <= join["ts"] <= batch["ts"] + batch["dur"]
        assert batch["tid"] != other["tid"]
        assert (join["args"]["domain"], join["args"]["payload"]) == ("tables", number)


@pytest.fixture(scope="module")
def stand_in(java, tmp_path_factory):
    """The flags that give a scenario the stand-in for CUPTI, and a library that plays work on it."""
    kit, folder = runpy.run_path(str(Path(__file__).parents[1] / "device/cuda_kit.py")), tmp_path_factory.mktemp("cuda")
    if not kit["REAL"]["13.0"].exists():
        pytest.skip("CUPTI is not installed: see scripts/setup-cupti")
    cupti = kit["build_cupti"]("13.0", folder)
    java.compile_c("cuda.c", folder / "cuda.so", cupti)
    return [f"-Dcupti={cupti}", f"-Dcuda={folder / 'cuda.so'}"]


@pytest.mark.parametrize(("capturing", "allocations"), [("false", 0), ("true", 2)])
def test_kernels_and_async_allocations(scenario, stand_in, stream, show, names, capturing, allocations):
    scenario("kernels", *stand_in, f"-Dasync={capturing}")
    assert [(row["name"], row["count"], row["total_us"]) for row in show("kernels", stream)] == [("gather", 2, 300)]
    assert names(stream)["cudaMallocAsync"] == allocations


def test_the_jvm_exits_after_a_failed_init(scenario):
    assert (
        "the profile could not be written: java.lang.NumberFormatException" in scenario("failedInit", status=1).stderr
    )


@pytest.mark.parametrize("name", ["noShutdown", "ownShutdownHook"])
def test_the_jvms_exit_finishes_the_stream(scenario, stream, names, name):
    done = scenario(name)
    assert (done.stdout, "Exception" in done.stderr) == ("closed\n", False)
    assert names(stream) == {"last words": 1}


def test_a_writer_that_never_returns_does_not_keep_the_jvm(scenario):
    assert "the profile may be cut short" in scenario("exitFromWriter", status=7).stderr


def test_a_killed_jvm_keeps_what_is_older_than_the_flush_period(java, stream, tmp_path, names):
    command = java.command(f"-Djava.io.tmpdir={tmp_path}", "steplens.Scenarios", "untilKilled", stream)
    with subprocess.Popen(command, env=java.env) as jvm:
        try:
            wait_for(lambda: stream.exists() and b"kill me" in stream.read_bytes())
        finally:
            jvm.kill()
    assert names(stream)["last words"] == 1


def test_two_class_loaders_share_one_collector(scenario, stream, names):
    lines = scenario("twoLoaders").stdout.splitlines()
    assert lines == ["the profiler is already initialized", "first has its range: true", "closed"]
    assert names(stream) == {"second loader": 1}


def test_a_library_named_by_a_parent_jvm_is_passed_over(scenario, stream, names):
    scenario("noShutdown", "-Dsteplens.loadedLibrary=/nonexistent/libsteplens_collector.so")
    assert names(stream) == {"last words": 1}


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-Dsteplens.tmpdir=/nonexistent", "could not be loaded from /nonexistent"),
        ("-Dos.arch=sparc", "has no native library for Linux-sparc"),
    ],
)
def test_a_library_that_cannot_load_says_why(scenario, flag, message):
    assert message in scenario("noShutdown", flag, status=1).stderr


def test_the_library_needs_nothing_of_cuda(java, tmp_path):
    with zipfile.ZipFile(java.jar) as jar:
        [library] = [jar.extract(name, tmp_path) for name in jar.namelist() if name.endswith(".so")]
    needed = re.findall(r"NEEDED.*\[(.*?)[.-]", subprocess.check_output(["readelf", "-d", library], text=True))
    assert "libc" in needed
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "ld"}
