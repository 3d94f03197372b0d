"""A stand-in for neuron-monitor, which the tests copy into a folder of their own.

Each start adds a line to `starts` there. It reports the pids that have a file in `pids`, and one that is nobody's, and
counts its reports of each in that file. It runs ten times as fast as it is asked to. With a file `crash` it exits at
once, and with `stubborn` it ignores SIGTERM and a closed output.
"""

import itertools
import json
import os
import signal
import sys
import time
from pathlib import Path

folder = Path(__file__).parent
assert sys.argv[1] == "-c"
config = json.loads(Path(sys.argv[2]).read_text())
with open(folder / "starts", "a") as starts:
    print(json.dumps({"pid": os.getpid(), "time": time.time(), "config": config, "file": sys.argv[2]}), file=starts)
if (folder / "crash").exists():
    sys.exit("no driver")
if is_stubborn := (folder / "stubborn").exists():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def runtime(pid, percent, error=""):
    cores = {"0": {"neuroncore_utilization": percent}, "1": {"neuroncore_utilization": 0}}
    breakdown = {"neuroncore_memory_usage": {"0": {"constants": 1000, "tensors": 24}}}
    used = {"host": 2048, "neuron_device": 4096, "usage_breakdown": breakdown}
    report = {
        "neuroncore_counters": {"period": 1.0, "neuroncores_in_use": cores, "error": error},
        "memory_used": {"period": 1.0, "neuron_runtime_used_bytes": used, "error": ""},
    }
    return {"pid": pid, "neuron_runtime_tag": str(pid), "error": "", "report": report}


for number in itertools.count():
    files = list((folder / "pids").iterdir())
    # Every third report has a group that failed, with zeros beside its message.
    ours = [runtime(int(file.name), *((0, "timed out") if number % 3 == 2 else (62.5,))) for file in files]
    report = {
        "neuron_runtime_data": [runtime(1, 99), *ours],
        "instance_info": {"instance_id": "i-0123secret", "subnet_id": "subnet-secret", "error": ""},
        "neuron_hardware_info": {"neuron_device_type": "trainium2", "error": ""},
    }
    sys.stderr.write("chatter\n" * 20_000)
    try:
        os.write(1, f"not a report\n{json.dumps(report)}\n".encode())
    except BrokenPipeError:
        if not is_stubborn:
            raise
    for file in files:
        with open(file, "a") as counter:
            counter.write(".")
    time.sleep(float(config["period"].removesuffix("s")) / 10)
