"""The real TensorBoard, with the installed package and XProf beside it."""

import contextlib
import gzip
import json
import shutil
import subprocess

import psutil
import pytest
from kit import ROOT, wait_for
from store_kit import environment, free_ports, request, running, trace

PREFIX = "/user/a/board"
PLUGIN = f"{PREFIX}/data/plugin/steplens"


@contextlib.contextmanager
def tensorboard(installed, folder, *flags, env=None):
    [port] = free_ports(1)
    command = [installed.python, "-m", "tensorboard.main", "--host=127.0.0.1", f"--port={port}", "--load_fast=false"]
    env = (env or environment(free_ports(1)[0], folder / "cache")) | {"NO_GCE_CHECK": "true", "TMPDIR": str(folder)}

    def is_ready():
        return request(port, "GET", f"{PLUGIN}/entry.js")[0] == 200

    with running([*command, f"--path_prefix={PREFIX}", *flags], folder, is_ready, env=env, cwd=folder) as process:
        yield port, psutil.Process(process.pid)


def api(port, route):
    return json.loads(request(port, "GET", f"{PLUGIN}/api/{route}")[2])


@pytest.fixture(scope="module")
def board(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorboard")
    for capture in ["first", "second"]:
        (folder / f"logs/train/plugins/profile/{capture}").mkdir(parents=True)
        shutil.copy(ROOT / "tests/fixtures/jax/host.xplane.pb", folder / f"logs/train/plugins/profile/{capture}")
    flags = ["--steplens_flags=--src_prefix https://code.test/main", "--steplens_allowed_hosts=proxy.test"]
    with tensorboard(installed, folder, "--logdir=logs", *flags) as (port, _):
        yield port
    assert "steplens" not in (folder / "log").read_text()


def test_the_tab_holds_the_whole_viewer_in_chromium(board, installed):
    env = installed.env | {"TENSORBOARD_URL": f"http://127.0.0.1:{board}{PREFIX}/"}
    subprocess.run(["node_modules/.bin/playwright", "test", "tensorboard.spec"], cwd=ROOT / "web", env=env, check=True)


def test_xprof_keeps_its_own_tab(board):
    plugins = json.loads(request(board, "GET", f"{PREFIX}/data/plugins_listing")[2])
    assert plugins["steplens"]["enabled"] and plugins["profile"]["enabled"]
    runs = json.loads(gzip.decompress(request(board, "GET", f"{PREFIX}/data/plugin/profile/runs")[2]))
    assert sorted(runs) == ["train/first", "train/second"]


def test_foreign_pages_can_neither_read_nor_capture(board):
    def status(method, route, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = "{}" if method == "POST" else None
        return request(board, method, f"{PLUGIN}/api/{route}", body, {"X-Steplens-Capture": "1"} | headers)[0]

    assert status("GET", "runs", Origin="http://other.test") == 403
    assert status("GET", "runs", Sec_Fetch_Site="cross-site", Sec_Fetch_Mode="no-cors") == 403
    assert status("GET", "runs", Origin="https://proxy.test", Sec_Fetch_Site="same-origin") == 200
    # The order has no addresses, so nothing is captured.
    hosts = [f"127.0.0.1:{board}", "proxy.test", "rebound.test"]
    refused = [host for host in hosts if status("POST", "capture", Host=host, Sec_Fetch_Site="same-origin") == 403]
    assert refused == ["rebound.test"]
    assert status("POST", "capture", Origin="http://other.test") == 403


def test_the_viewer_starts_when_needed_and_ends_with_tensorboard(installed, store, tmp_path):
    store.put("trace.json", trace())
    spec = f"--logdir_spec=here:{tmp_path}/absent,there:{store.url}"
    with tensorboard(installed, tmp_path, spec, env=store.env) as (port, process):
        assert process.children() == []
        assert [run["name"] for run in wait_for(lambda: api(port, "runs")["runs"])] == [store.url]
        [viewer] = process.children()
        viewer.kill()
        wait_for(lambda: api(port, "runs").get("runs"))
        [viewer] = process.children()

    def has_ended():
        with contextlib.suppress(psutil.NoSuchProcess):
            return viewer.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(has_ended)
