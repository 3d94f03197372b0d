import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from kit import ROOT

SOURCES = ROOT / "java/test"
collect_ignore_glob = [] if sys.platform == "linux" else ["*"]
# These JVMs are short-lived, and share few cores.
QUICK = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
STRICT = ["--release", "8", "-encoding", "UTF-8", "-proc:none", "-Xlint:all,-options,-path", "-Werror"]
JUNIT = ["junit-jupiter-*", "junit-platform-*", "opentest4j*", "open-test-*", "apiguardian*", "picocli", "univocity*"]


def package(name):
    return [Path(folder) for folder in importlib.util.find_spec(name).submodule_search_locations]


class Java:
    """The jar as a user builds it, and the tests' own classes and NVTX library."""

    def __init__(self, jdk, folder):
        self.jdk, self.jar, self.classes = jdk, folder / "steplens.jar", folder / "classes"
        self.spark = package("pyspark")[0]
        # The Hadoop in Spark 3.5 calls a method that Java 23 took away.
        version = subprocess.check_output([jdk / "bin/javac", "--version"], text=True)
        self.runs_spark = int(re.search(r"\d+", version)[0]) < 23
        jars = Path(os.environ.get("JUNIT_JARS", "/usr/share/java"))
        self.junit = sorted({jar.resolve() for name in JUNIT for jar in jars.glob(f"{name}.jar")})
        self.has_junit = any(jar.name.startswith("junit-platform-console") for jar in self.junit)
        # Neither a cluster nor a profiler that is set up on this machine may take part.
        foreign = re.compile(r"(SPARK|HADOOP|YARN)_.*|.*INJECTION64_PATH")
        self.env = {name: value for name, value in os.environ.items() if not foreign.fullmatch(name)}
        self.env |= {"JAVA_HOME": str(jdk), "SPARK_HOME": str(self.spark), "NVTX_TEST_LIBRARY": str(folder / "nvtx.so")}
        self.env |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1", "LC_ALL": "C.UTF-8"}
        self.quick = QUICK

    def build(self):
        subprocess.run([ROOT / "java/build", self.jar], check=True, env=self.env)
        # PyTorch brings the wheel nvidia-nvtx.
        headers = next(header for folder in package("nvidia") for header in folder.glob("*/include/nvtx3")).parent
        self.compile_c("nvtx.c", self.env["NVTX_TEST_LIBRARY"], f"-I{headers}", "-ldl")
        sources = [path for path in SOURCES.rglob("*.java") if self.has_junit or not path.stem.endswith("Test")]
        javac = [self.jdk / "bin/javac", *(f"-J{flag}" for flag in QUICK), *STRICT, "-d", self.classes]
        subprocess.run([*javac, "-cp", self.class_path(self.spark / "jars/*", *self.junit), *sources], check=True)

    def compile_c(self, name, output, *flags):
        includes = [f"-I{self.jdk / folder}" for folder in ("include", "include/linux")]
        subprocess.run(["cc", "-shared", "-fPIC", "-o", output, SOURCES / name, *includes, *flags], check=True)

    def class_path(self, *more):
        return ":".join(map(str, [self.jar, self.classes, *more]))

    def command(self, *arguments, more_classes=()):
        return [self.jdk / "bin/java", *QUICK, "-Xcheck:jni", "-cp", self.class_path(*more_classes), *arguments]

    def run(self, command, **options):
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=300, **options)


@pytest.fixture(scope="session")
def java(tmp_path_factory):
    javac = shutil.which(os.path.join(os.environ["JAVA_HOME"], "bin/javac") if os.environ.get("JAVA_HOME") else "javac")
    if not javac:
        pytest.skip("no JDK is installed")
    java = Java(Path(javac).resolve().parents[1], tmp_path_factory.mktemp("java"))
    java.build()
    return java


@pytest.fixture(scope="session")
def spans(steplens, tmp_path_factory):
    """The complete events of a stream, which `report` must find sound."""

    def read(path):
        assert json.loads(steplens("report", path, "--format", "json"))["warnings"] == []
        chrome = tmp_path_factory.mktemp("chrome") / "trace.json"
        steplens("convert", path, "--to", "chrome", "-o", chrome)
        return [event for event in json.loads(chrome.read_text())["traceEvents"] if event["ph"] == "X"]

    return read


@pytest.fixture(scope="session")
def names(spans):
    return lambda path: Counter(span["name"] for span in spans(path))
