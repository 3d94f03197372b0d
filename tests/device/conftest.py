import functools
import os
import subprocess
import sys

import pytest
from cuda_kit import INCLUDES, REAL, build_cupti
from job_kit import job, python  # noqa: F401

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]


@pytest.fixture(scope="session")
def headers():
    if not all(path.exists() for path in [*INCLUDES, *REAL.values()]):
        pytest.skip("NVIDIA's wheels are not installed; run scripts/setup-python and scripts/setup-cupti")


@pytest.fixture(scope="session")
def stand_in(headers, tmp_path_factory):
    """A function from a release of CUPTI to the path of its stand-in."""
    folder = tmp_path_factory.mktemp("cupti")
    return functools.cache(lambda release="13.0": str(build_cupti(release, folder)))


@pytest.fixture(scope="session")
def collector(binary, tmp_path_factory):
    """The library that the binary carries."""
    folder = tmp_path_factory.mktemp("collector")
    command = [binary, "record", "-o", folder / "out", "--", "printenv", "NVTX_INJECTION64_PATH"]
    env = os.environ | {"XDG_CACHE_HOME": str(folder)}
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout.strip()
