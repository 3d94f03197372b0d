"""Asks a real Spark cluster of two executors, in a network namespace. As their daemon, it kills one of them midway."""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pyspark


def drive(job, folder):
    # Spark's workers write under its home.
    home = folder / "spark"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).with_name(name))
    (home / "RELEASE").touch()
    os.environ.update(SPARK_HOME=str(home), SPARK_SCALA_VERSION="2.12", PYSPARK_PYTHON=sys.executable)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", SPARK_LOCAL_DIRS=str(folder))
    os.environ.update(PYTHONPATH=str(Path(__file__).parent), KILLED=str(folder / "killed"))
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"

    import steplens
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.default.parallelism", "3").config("spark.python.daemon.module", Path(__file__).stem)
    with builder.getOrCreate() as spark:
        run = steplens.open(job, cluster=spark)
        answers = {"report": run.report()}
        answers |= {name: run.table(name).to_pylist() for name in ("kernels", "steps", "collectives")}
    (folder / "answers.json").write_text(json.dumps(answers))


def serve():
    from pyspark import daemon
    from steplens._cluster._tasks import Job

    reduce, killed = Job.reduce, Path(os.environ["KILLED"])

    def reduce_or_die(job, files):
        if files[0] <= 12 < files[1] and not killed.exists():
            killed.touch()
            next(parent for parent in psutil.Process().parents() if parent.name() == "java").send_signal(signal.SIGKILL)
            os._exit(1)
        return reduce(job, files)

    Job.reduce = reduce_or_die
    daemon.manager()


if __name__ == "__main__":
    if len(sys.argv) == 3:
        drive(*map(Path, sys.argv[1:]))
    else:
        serve()
