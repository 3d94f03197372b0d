import importlib
import shutil
import sys
from pathlib import Path

import pytest
from kit import ROOT


@pytest.fixture(scope="session")
def api(installed):
    """The installed package, in this process."""
    sys.path.insert(0, str(installed.packages))
    try:
        package = importlib.import_module("steplens")
    finally:
        sys.path.remove(str(installed.packages))
    assert Path(package.__file__).is_relative_to(installed.packages)
    return package


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Works in a folder with `loader`, a run of 8 steps that waits for input, and `ddp`, an older one of two ranks."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
