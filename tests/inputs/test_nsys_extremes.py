"""Nsight's exports at their worst. The other formats are in `crates/cli/tests/cli/robustness`."""

import itertools
import resource

import pytest
from nsys_kit import CALLS, KERNELS, RANGES, Export, job, owner

ENDS = [-(2**63), -1, 0, 2**63 - 1]


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.fixture
def converts(run, tmp_path):
    """Puts a file through the report, all tables and each conversion."""

    def converts(path):
        assert run("report", path, preexec_fn=cap).returncode == 0
        for form in ["parquet", "chrome", "perfetto", "nvtxt"]:
            assert run("convert", path, "--to", form, "-o", tmp_path / form, preexec_fn=cap).returncode == 0

    return converts


def add_all_kinds(export, start, end):
    export.add(KERNELS, start=start, end=end, streamId=8, correlationId=99, globalPid=owner(10), shortName="odd")
    export.add(CALLS, start=end, end=start, correlationId=99, globalTid=owner(10, 11), name="cudaLaunchKernel")
    export.add(RANGES, start=start, end=end, globalTid=owner(10, 11), text="step 9")
    export.add("CUDA_GPU_MEMORY_USAGE_EVENTS", start=start, bytes=end, globalPid=owner(10))


def test_times_at_the_ends_of_the_range_spare_the_others(tmp_path, converts, pick):
    export = job(steps=20)
    for start, end in itertools.product(ENDS, ENDS):
        add_all_kinds(export, start, end)
    path = export.write(tmp_path / "x")
    converts(path)
    assert ("gemm", 20, 12_000) in pick("kernels", "name count total_us", path)


@pytest.mark.parametrize("end", ENDS)
def test_nothing_but_such_times(tmp_path, converts, end):
    export = Export()
    export.add("TARGET_INFO_SESSION_START_TIME", utcEpochNs=end)
    add_all_kinds(export, end, end)
    converts(export.write(tmp_path / "x"))
