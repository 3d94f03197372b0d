"""`capture` and `trace` with the real `pathwaysutils`, whose backend is a stand-in."""

import json
import sys

import pytest
from capture_kit import HERE, Network, read_until, traces

ADDRESS, TOKEN = "127.0.0.1:9012", "hunter2-of-the-job"

SERVE_BUCKET = """
import json, pathlib, sys, stand_ins
print(json.dumps(stand_ins.Bucket(pathlib.Path(sys.argv[1])).env), flush=True)
sys.stdin.read()
"""


class Cluster(Network):
    def __init__(self, binary, home):
        super().__init__(binary)
        self.home = home
        self.env |= json.loads(self.spawn(sys.executable, "-c", SERVE_BUCKET, home).stdout.readline())
        self.env["PATHWAYS_PROFILING_AUTH_TOKEN"] = TOKEN
        env = {"PATHWAYS_PROFILING_ALLOWED_GCS_BUCKETS": "gs://bucket/in", "JAX_NUM_CPU_DEVICES": "4"}
        self.job = self.spawn(sys.executable, HERE / "pathways_job.py", home, 9012, env=env, stderr=None)
        read_until(self.job.stdout, "done")

    def in_job(self, code):
        print(f"exec({code!r})", file=self.job.stdin, flush=True)
        return [line for line in iter(self.job.stdout.readline, "done\n") if line or pytest.fail("the job ended")]

    def last_request(self):
        return json.loads((self.home / "requests.jsonl").read_text().splitlines()[-1])

    def capture_to(self, folder, **options):
        done = self.capture(ADDRESS, "--duration=50ms", f"--logdir={folder}", cwd=self.home, **options)
        assert "hunter2" not in done.stdout + done.stderr
        return done


@pytest.fixture(scope="module")
def cluster(binary, tmp_path_factory):
    cluster = Cluster(binary, tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


def test_a_capture_falls_back_to_http_and_finds_the_folder_that_the_job_chose(cluster):
    older = cluster.home / "bucket/in/both/plugins/profile/older"
    older.mkdir(parents=True)
    (older / "host.xplane.pb").touch()
    done = cluster.capture_to("gs://bucket/in/both")
    request = cluster.last_request()
    assert (request["traceLocation"], request["maxDurationSecs"]) == ("gs://bucket/in/both", 0.05)
    assert done.stdout == f"gs://bucket/in/both/plugins/profile/{request['xprofTraceOptions']['traceSessionName']}\n"
    assert "traces one worker host" in done.stderr and "1 file arrived beside the controller's" in done.stderr
    assert len(cluster.show("inputs", done.stdout.strip())) == 2


def test_a_capture_says_when_only_the_controllers_file_arrived(cluster):
    assert "only the controller's file arrived" in cluster.capture_to("gs://bucket/in/lonely").stderr


def test_each_refusal_is_explained(cluster):
    for folder, token, words in [
        ("gs://bucket/in", "", "wants a token; set PATHWAYS_PROFILING_AUTH_TOKEN"),
        ("gs://bucket/in", "hunter2-of-another", "refuses the token"),
        ("gs://bucket/in", "hunter2\nmore", "has a control character"),
        ("gs://bucket/out", TOKEN, "is not in allowed buckets"),
        ("logs", TOKEN, "writes only to a log folder that begins with gs://"),
    ]:
        assert words in cluster.capture_to(folder, env={"PATHWAYS_PROFILING_AUTH_TOKEN": token}, status=1).stderr
    assert "has no continuous mode" in cluster.capture(ADDRESS, "--continuous", status=1).stderr

    cluster.in_job("jax.profiler.start_trace('gs://bucket/in/own')")
    assert f"{ADDRESS} is busy" in cluster.capture_to("gs://bucket/in", status=1).stderr
    cluster.in_job("jax.profiler.stop_trace()")


TRACE = """
import steplens, warnings
with warnings.catch_warnings(record=True) as heard, steplens.trace({arguments}) as trace:
    for _ in trace.steps(range(3)):
        jax.numpy.ones(8).sum()
print(json.dumps([trace.folder, [str(it.message) for it in heard if it.category is steplens.TraceWarning]]))
"""


def test_trace_asks_for_all_hosts_unless_told_otherwise(cluster):
    folder, heard = json.loads(cluster.in_job(TRACE.format(arguments="'gs://bucket/in/all'"))[-1])
    request = cluster.last_request()
    assert (request["maxNumHosts"], heard) == (4, [])
    assert folder == f"{request['traceLocation']}/plugins/profile/{request['xprofTraceOptions']['traceSessionName']}"
    assert "pathways_max_num_hosts" not in json.dumps(request)
    formats = sorted(row["format"] for row in cluster.show("inputs", "gs://bucket/in/all"))
    assert formats == ["recording"] + ["xspace"] * 4
    assert not any(TOKEN.encode() in file.read_bytes() for file in cluster.home.rglob("*.steplens"))

    _, heard = json.loads(cluster.in_job(TRACE.format(arguments="'gs://bucket/in/lonely', pathways_hosts=2"))[-1])
    assert cluster.last_request()["maxNumHosts"] == 2
    assert len(heard) == 1 and heard[0].startswith("only the controller's file arrived")
    assert len(traces(cluster.home / "bucket/in/all")) == 4
