"""Microsoft's emulator, which `scripts/setup-stores --azure` installs."""

import base64
import hmac
import json
import random
import subprocess
from urllib.parse import urlencode

import pytest
from store_kit import AZURITE, environment, free_ports, request, running, trace

pytestmark = pytest.mark.skipif(not AZURITE, reason="Azurite is not installed; run scripts/setup-stores --azure")
KEY = environment(0, "")["AZURE_STORAGE_ACCOUNT_KEY"]


def signature(rights):
    """A shared access signature of the account."""
    fields = {"sp": rights, "ss": "b", "srt": "sco", "st": "", "se": "2999-01-01T00:00:00Z", "sip": "", "spr": ""}
    fields["sv"] = "2019-12-12"
    digest = hmac.digest(base64.b64decode(KEY), "\n".join(["dummy", *fields.values(), ""]).encode(), "sha256")
    return urlencode({key: value for key, value in fields.items() if value} | {"sig": base64.b64encode(digest)})


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    [port], folder = free_ports(1), tmp_path_factory.mktemp("azurite")
    flags = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--disableTelemetry", "--skipApiVersionCheck"]

    def is_ready():
        return request(port, "PUT", f"/dummy/logs?restype=container&{signature('rwdlac')}")[0] == 201

    env = environment(port, folder) | {"AZURITE_ACCOUNTS": f"dummy:{KEY}"}
    with running([AZURITE, *flags, "--inMemoryPersistence", "--silent"], folder, is_ready, env=env, cwd=folder):
        yield port


@pytest.fixture
def run(binary, port, tmp_path):
    def run(*args, **env):
        env = environment(port, tmp_path / "cache") | env
        done = subprocess.run([binary, *map(str, args)], env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def test_traces_go_up_and_come_down(run, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/trace.json").write_bytes(trace(events=500, size=10_000_000))
    (tmp_path / "run/shard").write_bytes(random.Random(1).randbytes(100_000))
    assert run("upload", tmp_path / "run", "az://logs/run") == ""
    for url in ["az://logs/run", "az://logs/run/trace.json"]:
        assert json.loads(run("show", "kernels", url, "--format", "json"))["rows"][0]["count"] == 500
    assert len(list((tmp_path / "cache/objects").iterdir())) == 1
    assert run("show", "kernels", "az://logs/run", "-o", "az://logs/kernels.csv") == ""
    assert "not found: there is no such bucket" in run("report", "az://absent/run")
    assert "not found: the bucket has no object" in run("report", "az://logs/typo")
    assert "access denied" in run("report", "az://logs/run", AZURE_STORAGE_ACCOUNT_KEY="d3Jvbmc=")


def test_a_signature_in_the_url_is_used_and_never_shown(run, tmp_path):
    (tmp_path / "trace.json").write_bytes(trace())
    assert run("upload", tmp_path / "trace.json", "az://logs/signed/") == ""
    url, no_key = f"az://logs/signed?{signature('rl')}", {"AZURE_STORAGE_ACCOUNT_KEY": "d3Jvbmc="}
    page = run("convert", url, "--to", "html", "-o", "-", **no_key)
    assert "az://logs/signed" in page and url.split("sig=")[1] not in page
    refusal = run("upload", tmp_path / "trace.json", f"az://logs/other/?{signature('rl')}", **no_key)
    assert "az://logs/other/trace.json: access denied" in refusal and "sig=" not in refusal
