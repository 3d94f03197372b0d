"""A real kernel, and its outputs in a real browser."""

import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from kit import ROOT


class Kernel:
    def __init__(self, installed, folder):
        from jupyter_client import KernelManager
        from jupyter_client.kernelspec import KernelSpecManager

        spec = folder / "kernels/installed/kernel.json"
        spec.parent.mkdir(parents=True)
        argv = [installed.python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec.write_text(json.dumps({"argv": argv, "display_name": "installed", "language": "python"}))
        specs = KernelSpecManager(kernel_dirs=[str(folder / "kernels")])
        self.manager = KernelManager(kernel_name="installed", kernel_spec_manager=specs)
        self.manager.start_kernel(cwd=folder, env=installed.env | {"IPYTHONDIR": str(folder), "TMPDIR": str(folder)})
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, cell, fails=False):
        """Gives what the cell shows, each by its types of media. Streams and errors count as plain text."""
        messages = []
        reply = self.client.execute_interactive(cell, output_hook=messages.append, stop_on_error=False, timeout=120)
        contents = [it["content"] for it in messages if it["msg_type"] not in ("status", "execute_input")]
        shown = [it.get("data") or {"text/plain": it.get("text") or "\n".join(it["traceback"])} for it in contents]
        assert reply["content"]["status"] == ("error" if fails else "ok"), shown
        return shown

    def value(self, expression):
        return json.loads(self.run(f"print(__import__('json').dumps({expression}), end='')")[0]["text/plain"])


@pytest.fixture(scope="module")
def kernel(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    shutil.copytree(ROOT / "examples", folder / "logs")
    kernel = Kernel(installed, folder)
    try:
        kernel.run("import steplens\nrun = steplens.open('logs', run='ddp')")
        yield kernel
    finally:
        kernel.client.stop_channels()
        kernel.manager.shutdown_kernel(now=True)


def test_a_run_shows_its_report_and_a_table_its_first_rows(kernel):
    [run] = kernel.run("steplens.open('logs')")
    assert "53% of the time waits for input" in run["text/html"]
    assert "1 other run" in run["text/html"]
    [report] = kernel.run("steplens.open('logs').report()")
    assert "53% of the time waits for input" in report["text/plain"]
    [table] = kernel.run("run.table('steps')")
    assert "10 of 12 rows" in table["text/html"]


def test_the_viewer_works_in_an_output_with_and_without_a_server(kernel, tmp_path):
    outputs = [kernel.run(cell)[0]["text/html"] for cell in ("run.view()", "viewer = run.serve(); viewer")]
    (tmp_path / "outputs.html").write_text("\n".join(outputs))
    browse = ["node", Path(__file__).with_name("browse.cjs"), tmp_path / "outputs.html", shutil.which("chromium")]
    seen = json.loads(subprocess.check_output(browse))
    assert seen["errors"] == []
    assert [("logs/ddp" in frame["overview"], frame["page"]) for frame in seen["frames"]] == [(True, "timeline")] * 2


def test_a_server_needs_its_token_outlives_an_interrupt_and_closes(kernel):
    url = kernel.value("(viewer := run.serve()).url").split("#")[0]
    get = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with pytest.raises(urllib.error.HTTPError, match="403"):
        get(url.rsplit("/", 2)[0] + "/api/runs")
    kernel.run("import os, signal, time\nos.killpg(0, signal.SIGINT)\ntime.sleep(100)", fails=True)
    assert get(url + "api/runs").status == 200
    port = urllib.parse.urlsplit(url).port
    assert f"{port}" in kernel.run(f"run.serve(port={port})", fails=True)[0]["text/plain"].rsplit("InputError", 1)[1]
    kernel.run("viewer.close()")
    with pytest.raises(urllib.error.URLError):
        get(url)


@pytest.mark.skipif(sys.platform != "linux", reason="samples need Linux")
def test_the_magic_puts_time_on_the_lines_of_this_cell_and_of_earlier_ones(kernel):
    kernel.run("import time\ndef load():\n    time.sleep(0.5)")
    *_, value, report = kernel.run("%%steplens -o profiled\nload()\n\ntime.sleep(0.5)\nanswer = 42\nanswer + 1")
    assert value["text/plain"] == "43"
    assert "Top lines" in report["text/html"]
    assert kernel.value("answer") == 42
    lines = kernel.value("profiled.table('lines', limit=2).to_pylist()")
    assert {(row["function"], row["line"], row["code"].strip()) for row in lines} == {
        ("load", 3, "time.sleep(0.5)"),
        ("<module>", 4, "time.sleep(0.5)"),
    }


def test_the_magic_passes_an_exception_on_and_refuses_a_bad_flag(kernel):
    assert "ZeroDivisionError" in kernel.run("%%steplens\n1 / 0", fails=True)[-1]["text/plain"]
    assert "--logdir" in kernel.run("%%steplens --nothing\nran = True", fails=True)[-1]["text/plain"]
    assert kernel.value("'ran' in globals()") is False


def test_the_magic_uses_the_framework_of_the_notebook(kernel):
    kernel.run("%load_ext steplens\nimport jax\nstep = jax.jit(lambda x: x @ x)\nx = step(jax.numpy.eye(64))")
    cell = "%%steplens --logdir kept --view\nfor _ in range(6):\n    step(x).block_until_ready()"
    *_, report, viewer = kernel.run(cell)
    assert "JAX" in report["text/html"]
    assert viewer["text/html"].startswith("<iframe")
    assert kernel.value("steplens.open('kept').table('hlo-ops')['count']")[0] == 6
