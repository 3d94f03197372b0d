"""What `capture` sends, and what it makes of servers that are old, slow or not what they should be."""

import json
import shutil
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import pytest
from capture_kit import FIXTURE, Machine, finish, read_until, traces
from kit import wait_for
from stand_ins import Bucket, Http, Profiler, fields, options_of, reply_with

SPACE = FIXTURE.read_bytes()


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def machine(binary, keep, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return keep(Machine(binary))


@pytest.fixture
def sound(keep):
    return keep(Profiler(Profile=lambda *_: reply_with(SPACE)))


def hang(_, context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait()
    return b""


def test_all_hosts_get_one_instant_one_id_and_the_options(machine, sound, keep, tmp_path):
    other, before = keep(Profiler(Profile=lambda *_: reply_with(SPACE))), time.time_ns()
    levels = ["--host-tracer-level=3", "--device-tracer-level=0", "--python-tracer-level=1", "--delay=300ms"]
    settings = [f"--set={text}" for text in ["a=True", "b=-0", "c=7", "d=x=y", 'e="7"', "f=false"]]
    done = machine.capture(sound.address, other.address, "--duration=1.5s", *levels, *settings)

    [request], [second] = sound.requests, other.requests
    options, capture = options_of(request), Path(done.stdout.strip()).name.encode()
    assert options == options_of(second) and options.pop(8) >= before + 300e6
    advanced = {"a": {2: 1}, "b": {3: 0}, "c": {3: 7}, "d": {1: b"x=y"}, "e": {1: b"7"}, "f": {2: 0}}
    assert options == {1: 1, 2: 3, 4: 1, 5: 1, 7: 1, 9: 1500, 10: bytes(tmp_path / "logs"), 12: advanced, 14: capture}
    assert (fields(request)[6], fields(request)[9]) == (capture, 1)
    assert Path(done.stdout.strip(), sound.file).read_bytes() == SPACE


def test_a_reply_may_be_far_larger_than_grpcs_usual_limit(machine, keep):
    server = keep(Profiler(Profile=lambda *_: reply_with(SPACE + bytes(40 << 20))))
    done = machine.capture(server.address)
    assert Path(done.stdout.strip(), server.file).stat().st_size == len(SPACE) + (40 << 20)


def test_an_old_server_writes_its_file_itself(machine, keep):
    def write(request, _):
        root, capture, host = (fields(request)[number].decode() for number in (5, 6, 7))
        Path(root, capture).mkdir(exist_ok=True)
        shutil.copy(FIXTURE, Path(root, capture, f"{host}.xplane.pb"))
        return b""

    near, far = keep(Profiler(Profile=write)), keep(Profiler(Profile=lambda *_: b""))
    done = machine.capture(near.address, far.address, status=1)
    assert traces(done.stdout) == [near.file]
    assert f"{far.address} sent no data" in done.stderr and f"{done.stdout.strip()}/{far.file}" in done.stderr
    assert "has no continuous mode" in machine.capture(near.address, "--continuous", status=1).stderr


def test_each_fault_has_its_own_words(machine, sound, keep):
    faults = {
        "is no profiler server: it speaks neither": Http(lambda *_: (200, {}, b"<html>")),
        "speaks gRPC, but is no profiler server": Profiler(),
        "recorded nothing; is the job idle?": Profiler(Profile=lambda *_: b"\x38\x01"),
        "failed (Internal): failed to decode": Profiler(Profile=lambda *_: b"\xff"),
        "failed (DataLoss): bad": Profiler(Profile=lambda _, it: it.abort(grpc.StatusCode.DATA_LOSS, "bad\x1b[2J")),
    }
    done = machine.capture(sound.address, *(keep(server).address for server in faults.values()), status=1)
    for words, server in faults.items():
        assert f"error: {server.address} {words}" in done.stderr
    assert "\x1b" not in done.stderr and traces(done.stdout) == [sound.file]


def test_silence_is_waited_for_only_so_long(machine, keep):
    mute = keep(socket.create_server(("127.0.0.1", 0)))
    done = machine.capture(f"127.0.0.1:{mute.getsockname()[1]}", "--connect-timeout=50ms", status=1)
    assert "is unreachable: no answer within 50ms" in done.stderr and "nothing was captured" in done.stderr
    done = machine.capture(keep(Profiler(Profile=hang)).address, "--duration=1ms", "--timeout=50ms", status=1)
    assert "sent nothing within 50ms" in done.stderr


def test_a_second_interrupt_gives_up_on_a_host_and_keeps_the_rest(machine, sound, keep):
    stuck = keep(Profiler(Profile=hang, Terminate=lambda *_: b""))
    process = machine.spawn(machine.binary, "capture", sound.address, stuck.address)
    read_until(process.stderr, " sent ")
    wait_for(lambda: stuck.requests)
    process.send_signal(signal.SIGINT)
    wait_for(lambda: len(stuck.requests) == 2)
    process.send_signal(signal.SIGINT)
    done = finish(process, status=1)
    assert fields(stuck.requests[1])[1] == fields(stuck.requests[0])[6]
    assert f"{stuck.address} was not waited for" in done.stderr and traces(done.stdout) == [sound.file]


def test_no_job_is_disturbed_for_a_capture_that_cannot_be(machine, sound):
    Path("file").touch()
    assert "cannot write to file/" in machine.capture(sound.address, "--logdir=file", status=1).stderr
    for flags in ["--duration=0", "--duration=1e15s", sound.address, "--pathways --continuous", "--stop --no-hlo", "x"]:
        machine.capture(sound.address, *flags.split(), status=2)
    assert sound.requests == []


@pytest.mark.parametrize(("flag", "hosts"), [("--pathways", 1_000_000), ("--pathways-hosts=2", 2)])
def test_pathways_takes_ordinary_options_and_all_its_files_are_one_run(machine, keep, tmp_path, flag, hosts):
    bucket = keep(Bucket(tmp_path))
    machine.env |= bucket.env

    def trace_workers(request, _):
        options = options_of(request)
        folder = tmp_path / options[10].decode().removeprefix("gs://") / "plugins/profile" / options[14].decode()
        folder.mkdir(parents=True)
        for worker in range(min(options[12]["pathways_max_num_hosts"][3], 3)):
            shutil.copy(FIXTURE, folder / f"worker-{worker}.xplane.pb")
        return reply_with(SPACE)

    controller = keep(Profiler(Profile=trace_workers))
    done = machine.capture(controller.address, flag, "--logdir=gs://bucket/logs/")
    options = options_of(controller.requests[0])
    assert (options[10], options[12], options[13]) == (b"gs://bucket/logs", {"pathways_max_num_hosts": {3: hosts}}, 1)
    assert done.stdout == f"gs://bucket/logs/plugins/profile/{options[14].decode()}\n" and "warning" not in done.stderr
    assert [row["rank"] for row in machine.show("inputs", "gs://bucket/logs")] == list(range(1 + min(hosts, 3)))


def test_it_is_said_when_only_the_controllers_file_arrived(machine, sound, keep):
    assert "warning: only the controller's file arrived" in machine.capture(sound.address, "--pathways").stderr
    controller = keep(Profiler(Profile=lambda *_: reply_with(SPACE + b"\x1a\x1aIfrtProxyEntrypointExecute")))
    assert f"{controller.address} is a Pathways controller" in machine.capture(controller.address).stderr


def test_data_that_a_store_refuses_stays_on_this_machine(machine, sound, keep, tmp_path):
    bucket = keep(Bucket(tmp_path))
    bucket.takes_objects = False
    done = machine.capture(sound.address, "--logdir=gs://bucket", env=bucket.env | {"TMPDIR": str(tmp_path)}, status=1)
    assert f"its data is kept in {tmp_path}" in done.stderr and traces(tmp_path) == [sound.file]


def test_the_token_goes_to_no_other_server_and_into_no_message(machine, keep, tmp_path):
    seen = []

    def stranger(request, _):
        seen.append(request.headers["Authorization"])
        return 200, {}, b"{}"

    def posing(reply):
        description = json.dumps({"paths": {"/profiling": {"post": {}}}}).encode()
        return keep(Http(lambda request, _: (200, {}, description) if request.command == "GET" else reply(request)))

    other = keep(Http(stranger))
    echo = posing(lambda request: (400, {}, json.dumps({"detail": request.headers["Authorization"]}).encode()))
    redirect = posing(lambda _: (307, {"Location": f"http://{other.address}/profiling"}, b""))
    machine.env |= keep(Bucket(tmp_path)).env | {"PATHWAYS_PROFILING_AUTH_TOKEN": "hunter2"}
    addresses = [other.address, echo.address, redirect.address]
    done = machine.capture(*addresses, "--logdir=gs://bucket", status=1)
    assert "Bearer [token]" in done.stderr and "hunter2" not in done.stderr

    viewer = Viewer(machine, "gs://bucket/")
    viewer.post({"addresses": addresses, "duration_ms": 1})
    latest = json.dumps(viewer.outcome())
    assert "Bearer [token]" in latest and "hunter2" not in latest
    assert seen == [None, None]


class Viewer:
    def __init__(self, machine, *arguments):
        self.url = machine.spawn(machine.binary, "view", *arguments, "--port=0", "--no-open").stdout.readline().strip()

    def ask(self, route, body=None, headers=None):
        request = urllib.request.Request(self.url + route, body, headers or {})
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.load(reply)

    def post(self, order, route="api/capture", **headers):
        return self.ask(route, json.dumps(order).encode(), {"X-Steplens-Capture": "1"} | headers)[0]

    def outcome(self):
        return wait_for(lambda: (it := self.ask("api/capture")[1]["latest"])["state"] == "over" and it)


def test_the_viewer_captures_only_for_its_own_page(machine, sound):
    viewer, order = Viewer(machine, "."), {"addresses": [sound.address], "duration_ms": 1}
    for route in ("api/capture", "api/capture/stop"):
        assert viewer.ask(route, json.dumps(order).encode(), {"Content-Type": "text/plain"})[0] == 403
        for foreign in [{"Origin": "http://localhost:1"}, {"Origin": "null"}, {"Host": "other.example"}]:
            assert viewer.post(order, route, **foreign) == 403
        assert viewer.post(order, route, **{"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}) == 403
    for bad in [{"logdir": "/tmp"}, {"addresses": ["a/b"]}, {"duration_ms": 2**64 - 1}, {"host_tracer_level": 4}]:
        assert viewer.post(order | bad) == 400
    assert viewer.ask(f"api/capture?addresses={sound.address}&duration_ms=1")[1]["latest"] is None
    assert sound.requests == []

    assert viewer.post(order, Origin=viewer.url.rstrip("/")) == 200
    assert traces(viewer.outcome()["runs"][0]) == [sound.file]


def test_the_viewer_takes_one_capture_at_a_time_and_none_if_told_so(machine, keep):
    stuck = keep(Profiler(Profile=hang))
    order = {"addresses": [stuck.address], "duration_ms": 1}
    hidden = Viewer(machine, ".", "--hide_capture_profile_button")
    assert hidden.post(order) == 403 and hidden.ask("api/capture")[1]["offered"] is False
    assert Viewer(machine, FIXTURE).post(order) == 400
    viewer = Viewer(machine, ".")
    assert [viewer.post(order), viewer.post(order)] == [200, 409]
