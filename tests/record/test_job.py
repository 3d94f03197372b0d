"""The job behaves as it does without steplens, whatever happens to the recorder."""

import os
import pty
import re
import resource
import signal
import subprocess
import sys
import time

import pytest
from kit import wait_for
from recording import Recording

COUNTS_SIGNALS = """
    import os, signal, sys, time
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    print("ready", flush=True)
    seen = [signal.sigwait([signal.SIGINT, signal.SIGTERM])]
    while more := signal.sigtimedwait([signal.SIGINT, signal.SIGTERM], 0.7):
        seen.append(more.si_signo)
    sys.exit(40 + len(seen))
"""
WAITS = """
    import sys
    print("ready", flush=True)
    sys.stdin.readline()  # waits
    print("done")
"""


def ready(process):
    assert process.stdout.readline() == "ready\n"
    return process


def test_input_output_and_status(job):
    job.finish(job.start("import sys; print(input().upper()); sys.exit(7)"), status=7, input="abc\n")
    assert job.stdout == "ABC\n"
    assert job.ask("report")["profile"]["status"] == 7


@pytest.mark.parametrize(("flags", "added"), [([], 2), (["--no-nvtx"], 0)])
def test_the_job_inherits_nothing_from_the_recorder_but_the_variables_for_nvtx(job, flags, added):
    text = """
        import os, sys
        keys = ("SigBlk", "SigIgn", "SigCgt", "Tracer", "Cpus")
        print([line for line in open("/proc/self/status") if line.startswith(keys)], os.listdir("/proc/self/fd"))
        print(open("/proc/self/limits").read(), open("/proc/self/timerslack_ns").read())
        print(sorted(os.environ.items()), sorted(sys.modules))
        print("steplens-collector" in open("/proc/self/maps").read(), len(os.listdir("/proc/self/task")))
    """

    def unusual():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    recorded = job.finish(job.start(text, *flags, preexec_fn=unusual)).stdout
    recorded, count = re.subn(r"\('(NVTX_INJECTION64_PATH|STEPLENS_CHANNEL)', '[^']*'\), ", "", recorded)
    assert count == added
    assert job.finish(job.spawn([sys.executable, job.script], preexec_fn=unusual)).stdout == recorded


def test_a_real_time_signal_that_kills_the_job_kills_the_recorder(job):
    job.finish(job.start("import signal; signal.raise_signal(signal.SIGRTMIN + 2)"), status=-signal.SIGRTMIN - 2)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("which", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_arrives_once(job, send, which):
    process = ready(job.start(COUNTS_SIGNALS))
    send(process.pid, which)
    job.finish(process, status=41)


def test_ctrl_c_at_a_terminal_arrives_once(job):
    keyboard, terminal = pty.openpty()
    process = ready(job.start(COUNTS_SIGNALS, preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR)))
    os.write(keyboard, b"\x03")
    job.finish(process, status=41)


@pytest.mark.parametrize("which", [signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV])
def test_a_killed_job_kills_the_recorder_alike_and_leaves_a_whole_recording(job, which):
    text = f"""
        import os, resource, time
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        time.sleep(0.5)  # before
        os.kill(os.getpid(), {int(which)})
    """
    job.finish(job.start(text), status=-which)
    assert job.lines()("before")["wait_us"] > 0.35e6
    assert job.ask("report")["profile"]["status"] == -which


def test_the_job_outlives_the_recorder_whose_file_opens_while_it_grows_and_afterwards(job):
    process = ready(job.start(WAITS))
    wait_for(lambda: job.lines()("waits")["wait_us"] > 1e6)
    age = time.time() - Recording(job.path).headers[0].start_unix_ns / 1e9
    process.kill()
    assert job.finish(process, status=-signal.SIGKILL, input="\n").stdout == "done\n"
    assert Recording(job.path).progress[-1].time_ns / 1e9 > age - 1
    assert job.ask("report")["profile"]["finished"] is False


def test_a_pipe_closes_when_the_job_closes_it(job):
    process = job.start("import os, sys; os.close(1); sys.stdin.read()")
    assert process.stdout.read() == ""
    assert process.poll() is None


def test_a_full_disk_does_not_fail_the_job(job):
    job.path = "/dev/full"
    job.record("import time; time.sleep(1); print('done')")
    assert job.stdout == "done\n"
    assert "cannot write /dev/full: No space left" in job.stderr


def test_a_recording_that_runs_out_of_room_keeps_its_start(job):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    text = """
        import time
        time.sleep(1)  # first
        while time.process_time() < 2:
            a = 1
            b = [a] * 5
    """
    job.finish(job.start(text, "--rate=1000", "--delay=0.3s", preexec_fn=limit))
    assert "File too large" in job.stderr
    assert job.lines()("first")["wait_us"] > 0.3e6


def test_an_unsupported_interpreter_is_named_and_runs(job, free_threaded_python):
    job.record("import time\nwhile time.process_time() < 0.6: pass\nprint('done')", python=free_threaded_python)
    assert job.stdout == "done\n"
    assert "free-threaded build of Python 3.14" in job.stderr
    assert sum(row["native_us"] + row["system_us"] for row in job.rows("threads")) > 0.3e6


def test_a_program_that_is_no_python(job):
    job.finish(job.spawn([job.binary, "record", "-o", job.path, "--", "sh", "-c", "exit 3"]), status=3)
    assert "no Python stack was read" in job.stderr
    assert job.rows("lines") == []


def test_a_missing_command_leaves_no_file(job):
    job.finish(job.start("", python="/no/such/python"), status=127)
    assert "cannot run /no/such/python" in job.stderr
    assert not job.path.exists()


def test_a_recording_is_overwritten_only_on_request(job):
    first = job.record("pass").path.read_bytes()
    job.finish(job.start("print('ran')"), status=1)
    assert (job.stdout, job.path.read_bytes()) == ("", first)
    assert "--force" in job.stderr
    job.finish(job.spawn([job.binary, "record", sys.executable, job.script]))
    assert (job.path.read_bytes(), (job.folder / "job-2.steplens").exists()) == (first, True)
    assert job.record("pass", "--force").path.read_bytes() != first


def test_a_recording_holds_the_source_and_no_variables(job):
    job.env["INHERITED"] = "inherited-value"
    job.write("import time\ntime.sleep(0.3)  # sleeps\n")
    command = ["env", "GIVEN=given value", "sh", "-c", f"SHELLS=shell-value {sys.executable} job.py"]
    data = job.finish(job.spawn([job.binary, "record", "-o", job.path, "--", *command])).path.read_bytes()
    assert not [word for word in [b"INHERITED", b"inherited-value", b"given value", b"shell-value"] if word in data]
    job.script.unlink()
    assert "time.sleep(0.3)  # sleeps" in [row["code"] for row in job.rows("lines")]


def forbid(folder, *calls):
    """A command prefix under which `calls` fail, as they do in a container."""
    tests = "".join(
        f"BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_{call}, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1)," for call in calls
    )
    headers = "linux/filter.h linux/seccomp.h sys/prctl.h sys/syscall.h unistd.h"
    source = (
        "".join(f"#include <{header}>\n" for header in headers.split())
        + f"""
        int main(int count, char **words) {{
            struct sock_filter rules[] = {{BPF_STMT(BPF_LD | BPF_ABS, 0), {tests}
                BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
            struct sock_fprog program = {{sizeof rules / sizeof *rules, rules}};
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) || execv(words[1], words + 1);
        }}
    """
    )
    subprocess.run(["cc", "-xc", "-o", folder / "forbid", "-"], input=source.encode(), check=True)
    return [folder / "forbid"]


def test_a_sandbox_without_perf_events_or_remote_reads(job):
    text = "import time\nwhile time.process_time() < 0.8: sum(i for i in range(100_000))  # busy\n"
    job.finish(job.spawn(forbid(job.folder, "perf_event_open", "process_vm_readv") + job.command(text)))
    assert "the kernel refuses perf events" in job.stderr
    assert job.lines()("busy")["host_us"] > 0.5e6


def test_a_process_that_may_not_be_read_is_explained(job):
    text = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); print('ready', flush=True); input()"
    target = ready(job.spawn([sys.executable, job.write(text)]))
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    job.finish(job.spawn([*powerless, job.binary, "record", "-o", job.path, "--pid", str(target.pid)]), status=1)
    assert f"does not let steplens read process {target.pid}: " in job.stderr
    assert not job.path.exists()
