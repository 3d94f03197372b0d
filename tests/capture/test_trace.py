"""`with steplens.trace(logdir):` in real programs."""

import ast
import json
import sys
import textwrap
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from capture_kit import HERE, ROOT, Machine, Network, python_with, traces
from stand_ins import Bucket


@pytest.fixture(scope="module")
def machine(binary):
    with closing(Machine(binary)) as machine:
        yield machine


@pytest.fixture(scope="module", params=["jax", "torch", "tensorflow", "torch_xla"])
def job(request, binary, tmp_path_factory):
    framework, folder = request.param, tmp_path_factory.mktemp(request.param)
    command = [python_with(framework), HERE / "traced_job.py", framework]
    # Those two may look for a cloud around them.
    with closing((Network if framework in ("tensorflow", "torch_xla") else Machine)(binary)) as machine:
        done = machine.run(*command, cwd=folder, env={"PJRT_DEVICE": "CPU"})
    return SimpleNamespace(name=framework, folder=folder, **json.loads(done.stdout.splitlines()[-1]))


@pytest.fixture
def script(machine, tmp_path):
    def script(code, on=machine, **options):
        (tmp_path / "train.py").write_text("import steplens, time\n" + textwrap.dedent(code))
        return on.run(sys.executable, "train.py", cwd=tmp_path, **options)

    return script


def test_marked_steps_leave_out_the_warm_up_and_include_their_input(machine, job):
    assert job.framework == job.name
    steps = machine.show("steps", job.folder / "marked")
    assert [step["name"][-1] for step in steps] == list("234567")
    assert all(step["duration_us"] >= 40_000 and not step["inferred"] for step in steps)


def test_the_trace_and_the_samples_are_one_run_that_tells_the_line(machine, job):
    logs = job.folder / "marked"
    formats = [row["format"] for row in machine.show("inputs", logs)]
    assert formats == ["chrome" if job.name == "torch" else "xspace", "recording"]
    assert len({row["pid"] for row in machine.show("threads", logs)}) == 1
    source = (HERE / "traced_job.py").read_text().splitlines()
    lines = [row for row in machine.show("lines", logs) if row["file"]]
    assert {Path(row["file"]).name for row in lines} == {"traced_job.py"}
    assert any(source[row["line"] - 1].endswith("# loads") and row["wait_us"] for row in lines)


def test_the_options_are_those_that_diagnosis_needs(machine, job):
    logs = job.folder / "unmarked"
    # The others record no Python calls, whatever they are told.
    if job.name in ("jax", "torch"):
        assert "batches" in [finding["function"] for finding in machine.show("findings", logs)]
        assert any(row["flops"] for row in machine.show("roofline", logs))
    assert [step["inferred"] for step in machine.show("steps", logs)] == [True] * 6


def test_an_exception_stops_the_profiler_and_keeps_the_trace(machine, job):
    assert machine.show("steps", job.folder / "failed")[0]["name"].endswith("0")
    assert len(machine.show("inputs", job.folder / "failed")) == 1


def test_the_framework_is_left_as_it_was(job):
    assert job.changed == []
    of_framework = [name for name in job.imported if name.partition(".")[0] == job.name]
    assert of_framework and not any(part.startswith("_") for name in of_framework for part in name.split("."))


def test_the_source_assigns_only_to_its_own_objects_and_names_nothing_private():
    def root(node):
        return root(node.value) if isinstance(node, ast.Attribute | ast.Subscript) else getattr(node, "id", None)

    files = list((ROOT / "python/steplens/tracing").glob("*.py"))
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    members = [node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    # `options` is a fresh `ProfileOptions`.
    assert {root(node) for node in members if not isinstance(node.ctx, ast.Load)} == {"self", "place", "options"}
    private = [node for node in members if getattr(node, "attr", "").startswith("_") and not node.attr.endswith("__")]
    assert {root(node) for node in private} == {"self"}
    assert not {"setattr", "delattr", "exec", "eval"} & {node.id for node in nodes if isinstance(node, ast.Name)}
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    absolute = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.level == 0]
    modules += [f"{node.module}.{alias.name}" for node in absolute for alias in node.names]
    assert "jax" in modules and not any(part.startswith("_") for name in modules for part in name.split("."))


def test_jax_beside_a_remote_capture_and_under_its_own_pathways_profiler(binary, script, tmp_path):
    code = """
        import jax, subprocess, os, pytest
        jax.profiler.start_server(9012)
        capture = [os.environ["STEPLENS_BINARY"], "capture", "127.0.0.1:9012"]
        subprocess.run([*capture, "--continuous", "--detach"], check=True)
        with pytest.raises(steplens.InputError, match="busy"), steplens.trace("busy"):
            pass
        subprocess.run([*capture, "--stop"], check=True)

        # No release has that profiler yet. These are the options that it reads.
        def spy(logdir, profiler_options, start=jax.profiler.start_trace):
            global options
            start(logdir, profiler_options=(options := profiler_options))
        jax.profiler.start_trace = spy
        with steplens.trace("plain", options={"own": 1}):
            assert options.advanced_configuration == {"own": 1}
        jax.config.update("jax_platforms", "proxy")
        with pytest.warns(steplens.TraceWarning, match="only the controller's"), steplens.trace("pathways") as trace:
            assert options.advanced_configuration == {"pathways_max_num_hosts": 4}
            assert trace.folder == f"{options.repository_path}/plugins/profile/{options.session_id}"
    """
    with closing(Network(binary)) as network:
        script(code, on=network, env={"JAX_NUM_CPU_DEVICES": "4"})
    assert list(tmp_path.glob("busy/plugins/profile/*")) == []
    assert len(traces(tmp_path / "plain")) == len(traces(tmp_path / "pathways")) == 1


def test_ranks_that_trace_themselves_are_one_run(binary, script, tmp_path):
    code = """
        import os, sys, torch, torch.distributed as dist
        rank = next((rank for rank in range(2) if os.fork() == 0), None)
        if rank is None:
            os._exit(os.wait()[1] != 0 or os.wait()[1] != 0)
        dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/meet", rank=rank, world_size=2)
        # Imported in passing, as many libraries do.
        sys.modules["jax"] = type(sys)("jax")
        sys.modules["jax"].Array = type("Array", (), {})
        weights = torch.nn.Parameter(torch.ones(4))
        with steplens.trace("logs") as trace:
            for _ in trace.steps(range(3)):
                time.sleep(0.05)
                dist.all_reduce(weights.data)
        dist.destroy_process_group()
        os._exit(0)
    """
    with closing(Network(binary)) as network:
        script(code, on=network, env={"GLOO_SOCKET_IFNAME": "lo"})
        assert sorted(row["format"] for row in network.show("inputs", tmp_path)) == ["chrome"] * 2 + ["recording"] * 2
        assert {row["rank"] for row in network.show("threads", tmp_path)} == {0, 1}


def test_without_a_framework_there_are_samples_of_the_region_alone(machine, script, tmp_path):
    with closing(Bucket(tmp_path)) as bucket:
        code = """
            import os, sys
            time.sleep(0.1)
            with steplens.trace("gs://bucket/logs") as trace:
                time.sleep(0.3)
                if os.fork() == 0:
                    sys.exit()
                os.wait()
                time.sleep(0.3)
            assert trace.framework is None and not {"jax", "torch", "numpy"} & sys.modules.keys()
        """
        assert script(code, env=bucket.env).stderr == ""
    lines = {row["line"] for row in machine.show("lines", tmp_path / "bucket/logs")}
    assert {6, 10} <= lines and 4 not in lines


def test_mistakes_are_named_and_a_missing_recorder_costs_only_the_samples(script):
    script("""
        import os, pytest
        for arguments in [{"warmup": -1}, {"steps": 0}, {"framework": "mxnet"}]:
            with pytest.raises(steplens.UsageError):
                steplens.trace("logs", **arguments)
        with pytest.raises(steplens.InputError, match="cannot write"), steplens.trace("train.py", warmup=9):
            pass
        with pytest.warns(steplens.TraceWarning) as heard, steplens.trace("logs", warmup=1) as trace:
            trace.step()
        assert "alone marks nothing" in str(heard[0].message) and "recorded nothing" in str(heard[1].message)
        with pytest.raises(steplens.UsageError, match="records once"), trace:
            pass
        os.environ["STEPLENS_BINARY"] = "/absent"
        with pytest.warns(steplens.TraceWarning, match="could not sample.*absent"), steplens.trace("logs"):
            pass
    """)
