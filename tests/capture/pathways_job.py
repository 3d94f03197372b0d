"""The real `pathwaysutils`, with stand-ins for what needs a cluster: `pathways_job.py FOLDER PORT`.

Below FOLDER lies `gs://bucket`. Each request for the workers is appended to `requests.jsonl`, and up to three of them
write a file, unless the log folder is called `lonely`. Each line of standard input is run as code.
"""

import json
import os
import shutil
import socket
import sys
from concurrent.futures import Future
from pathlib import Path

import jax
from capture_kit import FIXTURE
from kit import wait_for
from pathwaysutils import plugin_executable, profiling

home, port = Path(sys.argv[1]), int(sys.argv[2])


def local(url):
    return home / url.removeprefix("gs://")


class Workers:
    """Its first call starts them, and its second has them write."""

    def __init__(self, program):
        self.request, self.calls = json.loads(program)["profileRequest"], 0
        with open(home / "requests.jsonl", "a") as log:
            print(json.dumps(self.request), file=log)

    def call(self, **_):
        self.calls += 1
        location, options = self.request["traceLocation"], self.request["xprofTraceOptions"]
        folder = local(location) / "plugins/profile" / options["traceSessionName"]
        if self.calls == 2 and not location.endswith("lonely"):
            folder.mkdir(parents=True, exist_ok=True)
            for worker in range(min(self.request["maxNumHosts"], 3)):
                shutil.copy(FIXTURE, folder / f"worker-{worker}.xplane.pb")
        done = Future()
        done.set_result(None)
        return (), done


def start_controller(log_dir, profiler_options, start=jax.profiler.start_trace, **_):
    profiler_options.repository_path = str(local(log_dir))
    start(local(log_dir), profiler_options=profiler_options)


plugin_executable.PluginExecutable = Workers
profiling._original_start_trace = start_controller
profiling.monkey_patch_jax()
os.environ["PATHWAYS_PROFILING_SERVER_HOST"] = "127.0.0.1"
jax.profiler.start_server(port)
wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
print("done", flush=True)
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
