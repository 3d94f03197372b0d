"""Puts the binary and the native module into the wheel, from one run of cargo.

STEPLENS_PROFILE chooses cargo's profile. STEPLENS_BUILT names a folder that holds both already, such as target/debug.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IS_MACOS = sys.platform == "darwin"
BINARY = "steplens"
MODULE = "libsteplens_native." + ("dylib" if IS_MACOS else "so")
INSTALLED_MODULE = "steplens/_native.abi3.so"
OLDEST_MACOS = "11.0"
NEEDS = {
    "cargo": "Rust (https://rustup.rs)",
    "cc": "a C compiler",
    # Cargo would go on without it, but pip hides its warning that there is no viewer.
    "npm": "Node.js, for the viewer",
}


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sysconfig.get_config_var("Py_GIL_DISABLED"):
            sys.exit("error: the package uses Python's stable ABI, which a free-threaded interpreter does not have")
        built = Path(os.environ.get("STEPLENS_BUILT") or build(self.root))
        self.staging = tempfile.TemporaryDirectory(prefix="steplens-wheel-")
        binary, module = (stripped(built / name, Path(self.staging.name)) for name in (BINARY, MODULE))
        # The binary itself goes on PATH: a launcher in Python would add its start-up to every command.
        build_data["shared_scripts"][binary] = BINARY
        if version == "editable":
            in_tree = Path(self.root, "python", INSTALLED_MODULE)
            # A running interpreter may have the old file mapped.
            in_tree.unlink(missing_ok=True)
            shutil.copy(module, in_tree)
        else:
            build_data["force_include"][module] = INSTALLED_MODULE
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()


def build(root: str) -> Path:
    """Gives the folder with the results."""
    if missing := [what for program, what in NEEDS.items() if not shutil.which(program)]:
        sys.exit(f"error: to build steplens from source, install {' and '.join(missing)}")
    profile = os.environ.get("STEPLENS_PROFILE", "release")
    # The whole workspace shares its dependencies' builds with a plain `cargo build`, but the recorder needs Linux.
    packages = ["--workspace"] if sys.platform == "linux" else ["--package=steplens", "--package=steplens-python"]
    command = ["cargo", "build", *packages, "--locked", f"--profile={profile}"]
    environment = {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS, **os.environ} if IS_MACOS else None
    done = subprocess.run(
        [*command, "--message-format=json-render-diagnostics"], cwd=root, env=environment, stdout=subprocess.PIPE
    )
    if done.returncode:
        sys.exit(f"error: `{' '.join(command)}` failed; its messages are above")
    programs = (json.loads(line).get("executable") for line in done.stdout.splitlines())
    return next(Path(program).parent for program in programs if program and Path(program).name == BINARY)


def stripped(file: Path, folder: Path) -> str:
    """Gives a copy without symbols, which are a third of a release build and most of any other."""
    copy = str(folder / file.name)
    if IS_MACOS or not shutil.which("strip"):
        shutil.copy(file, copy)
    else:
        subprocess.run(["strip", "-o", copy, file], check=True)
    return copy


def platform_tag() -> str:
    """On Linux it promises only this machine; auditwheel finds out which others will do."""
    if not IS_MACOS:
        return sysconfig.get_platform().replace("-", "_").replace(".", "_")
    major = os.environ.get("MACOSX_DEPLOYMENT_TARGET", OLDEST_MACOS).split(".")[0]
    return f"macosx_{max(int(major), 11)}_0_{platform.machine()}"
