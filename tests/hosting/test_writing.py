"""Outputs that go to a real S3 server."""

import json
import random
import re
import sys

from kit import wait_for
from store_kit import SECRET, trace


def test_outputs_become_objects(store):
    store.put("trace.json", trace())
    store.put("rules.toml", b"")
    store.run("show", "kernels", store.url, "--rules", f"{store.url}/rules.toml", "-o", f"{store.url}/out/k.csv")
    assert store.get("out/k.csv").decode() == store.run("show", "kernels", store.url, "--format", "csv")
    store.run("convert", store.url, "--to", "chrome", "-o", f"{store.url}/out/again.json")
    assert store.kernels(f"{store.url}/out/again.json") == {"work": 3}
    assert "is an input" in store.run("show", "steps", store.url, "-o", f"{store.url}/trace.json", status=2)
    assert store.get("trace.json") == trace()
    assert list((store.cache / "outgoing").iterdir()) == []


def test_a_large_file_goes_in_parts_and_appears_whole_or_not_at_all(store, tmp_path):
    data = random.Random(1).randbytes(9 << 20)
    (tmp_path / "large").write_bytes(data)
    store.relay.meddle = lambda method, path, _: 503 if "partNumber=2" in path else None
    errors = store.run("upload", tmp_path / "large", f"{store.url}/", status=1, STEPLENS_STORE_RETRIES="1")
    assert "large: the transfer was interrupted" in errors
    assert store.get("large") is None and "DELETE" in [method for method, _, _ in store.relay.requests]
    store.relay.meddle = lambda *_: None
    store.run("upload", tmp_path / "large", f"{store.url}/")
    assert store.get("large") == data


def test_a_recording_goes_to_a_bucket_without_credentials(store):
    url, signed = f"{store.url}/job.steplens", "az://data/set?sig=hunter2"
    job = [sys.executable, "-c", "import sys; print(sys.argv[1], flush=True); input()", signed, f"--key={SECRET}"]
    with store.start("record", "-o", url, "--", *job) as recorder:
        assert recorder.stdout.readline() == f"{signed}\n"
        wait_for(lambda: store.start("pause", url).communicate()[1] == "")
        assert f"steplens report {url}" in recorder.communicate("\n")[1]
    report = store.run("report", url, "--format", "json")
    assert "az://data/set?***" in report and "--key=***" in report
    assert not any(secret.encode() in store.get("job.steplens") for secret in ["hunter2", SECRET])
    assert "--force" in store.run("record", "-o", url, "--", "true", status=1)
    store.run("record", "--force", "-o", url, "--", "sh", "-c", "exit 7", status=7)


def test_a_job_does_not_start_unless_its_recording_can_be_written(store, tmp_path):
    command = ["record", "-o", f"{store.url}/job.steplens", "--", "touch", tmp_path / "ran"]
    assert "access denied" in store.run(*command, status=1, AWS_ACCESS_KEY_ID="LISTER")
    assert not (tmp_path / "ran").exists()


def test_a_recording_is_kept_if_its_upload_fails(store):
    store.relay.meddle = lambda method, *_: 403 if method == "PUT" else None
    errors = store.run("record", "-o", f"{store.url}/job.steplens", "--", "sh", "-c", "exit 7", status=7)
    store.relay.meddle = lambda *_: None
    store.run(*re.search("The recording is kept; next: steplens (.*)", errors)[1].split())
    assert json.loads(store.run("show", "inputs", store.url, "--format", "json"))["rows"][0]["format"] == "recording"


def test_a_traced_region_goes_to_a_bucket(store, installed):
    code = """
        import sys, steplens
        with steplens.trace(sys.argv[1]) as trace:
            sum(range(100_000))
        print(trace.folder)
    """
    folder = installed.run(code, store.url, env=store.env).stdout.strip()
    [row] = json.loads(store.run("show", "inputs", store.url, "--format", "json"))["rows"]
    assert folder.startswith(store.url) and row["path"].startswith(folder)
