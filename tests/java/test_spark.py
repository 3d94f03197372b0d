"""The plugin in a real Spark. java/test/steplens/spark/SparkJobs.java says which jobs and stages there are."""

import json
import os
import re
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from kit import wait_for

EVERYTHING = {f"stage {stage}": 4 for stage in range(4)}
WINDOWS = {
    "life": ({}, EVERYTHING),
    "job": ({"jobs": "1"}, {"stage 1": 4, "stage 2": 4}),
    "stages": ({"stages": "0,2", "compression": "none"}, {"stage 0": 4, "stage 2": 4}),
    "limit": ({"stages": "1-2", "taskLimitPerStage": "3"}, {"stage 1": 3, "stage 2": 3}),
    "future": ({"timeRangesInSeconds": "1000-2000"}, {}),
}
NO_PROFILE = {
    "unchosen": ({"executors": "1-3", "stage": "1"}, "has no setting spark.steplens.profile.stage"),
    "mistyped": ({"jobs": "one"}, "spark.steplens.profile.jobs cannot be 'one'"),
    "unwritable": ({"pathPrefix": "/dev/null/profiles"}, "is not profiled: java.nio.file."),
    "no-cupti": ({"cuda": "required", "cuptiPath": "/nonexistent"}, "RuntimeException: CUDA activity cannot be"),
}


def application(folder, settings):
    settings = {"pathPrefix": folder, "cuda": "off"} | settings
    return ";".join(f"spark.steplens.profile.{name}={value}" for name, value in settings.items())


@contextmanager
def spark_submit(java, folder, master, applications, *flags):
    """Spark's processes are a group of their own, and end with the test."""
    if not java.runs_spark:
        pytest.skip("this Spark needs a JDK older than 23")
    # A cluster's workers write under SPARK_HOME.
    home = folder / "spark"
    home.mkdir()
    for name in ("bin", "jars"):
        (home / name).symlink_to(java.spark / name)
    jobs = folder / "jobs.jar"
    subprocess.run([java.jdk / "bin/jar", "cf", jobs, "-C", java.classes, "."], check=True)
    options = " ".join([*java.quick, f"-Djava.io.tmpdir={folder}"])
    conf = {"plugins": "steplens.spark.ProfilerPlugin", "ui.enabled": "false", "local.dir": folder}
    conf |= {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "executor.extraJavaOptions": options}
    command = [home / "bin/spark-submit", "--master", master, "--driver-java-options", options, *flags]
    command += [word for name, value in conf.items() for word in ("--conf", f"spark.{name}={value}")]
    command += ["--class", "steplens.spark.SparkJobs", jobs, *applications]
    with (folder / "log").open("w") as log:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "text": True}
        env = java.env | {"SPARK_HOME": str(home)}
        with subprocess.Popen(command, env=env, cwd=folder, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(scope="module")
def local(java, tmp_path_factory):
    """One JVM runs all the applications, since Spark is slow to start. With one task at a time, counts are exact."""
    folder = tmp_path_factory.mktemp("local")
    applications = [application(folder / name, settings) for name, (settings, _) in (WINDOWS | NO_PROFILE).items()]
    applications += [application(folder / "twice", {"stages": stage}) for stage in (0, 3)]
    with spark_submit(java, folder, "local[1]", applications, "--jars", java.jar) as process:
        output, _ = process.communicate(timeout=300)
    log = (folder / "log").read_text()
    assert (process.returncode, output) == (0, "sum 18\n" * len(applications)), log[-5000:]
    return SimpleNamespace(folder=folder, log=log)


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_holds_its_tasks_and_no_others(local, names, name):
    settings, expected = WINDOWS[name]
    [file] = (local.folder / name).iterdir()
    compressed = "compression" not in settings
    assert re.fullmatch(r"rapids-profile-\d+@.+-driver\.bin" + r"\.zstd" * compressed, file.name)
    assert file.read_bytes().startswith(b"\x28\xb5\x2f\xfd") == compressed
    assert names(file) == expected


@pytest.mark.parametrize("name", NO_PROFILE)
def test_without_a_profile_the_job_goes_on_and_the_log_says_why(local, name):
    assert list((local.folder / name).glob("*")) == []
    assert NO_PROFILE[name][1] in local.log


def test_a_second_application_does_not_overwrite_the_first(local, names):
    first, second = sorted((local.folder / "twice").iterdir(), key=lambda file: len(file.name))
    assert (names(first), names(second)) == ({"stage 0": 4}, {"stage 3": 4})


def records(inputs):
    return sum(row["records"] for row in json.loads(inputs)["rows"]) if inputs else 0


def test_each_executor_of_a_cluster_leaves_a_file_though_it_is_killed(java, tmp_path, names, binary, show):
    profiles = tmp_path / "profiles"
    # Job 9 never comes, so the files stay open.
    settings = application(profiles, {"executors": "all", "jobs": "1-2,9", "flushPeriodMillis": 50})
    wait = ["spark.test.waitForInput=1", "spark.scheduler.minRegisteredResourcesRatio=1", "spark.cores.max=2"]
    wait += ["spark.scheduler.maxRegisteredResourcesWaitingTime=200s"]
    with spark_submit(
        java, tmp_path, "local-cluster[2,1,1024]", [";".join([settings, *wait])], "--jars", java.jar
    ) as process:
        assert process.stdout.readline() == "sum 18\n", (tmp_path / "log").read_text()[-5000:]
        inputs = [binary, "show", "inputs", profiles, "--format", "json"]
        wait_for(lambda: records(subprocess.run(inputs, stdout=subprocess.PIPE).stdout) >= 2 * 12)
    files = sorted(profiles.iterdir())
    assert [re.fullmatch(r"rapids-profile-app-[\d-]+-(\d)\.bin\.zstd", file.name)[1] for file in files] == ["0", "1"]
    assert sum(map(names, files), Counter()) == {"stage 1": 4, "stage 2": 4, "stage 3": 4}
    assert len(show("inputs", profiles)) == 2
    assert f"executor 1 writes file:{files[1]}" in (tmp_path / "log").read_text()
