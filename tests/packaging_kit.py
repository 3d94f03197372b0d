"""Virtual environments outside the checkout, with the wheel installed."""

import os
import subprocess
import sys
import sysconfig
import textwrap
import venv
from pathlib import Path


class Environment:
    def __init__(self, home):
        self.home, self.python, self.binary = home, str(home / "bin/python"), str(home / "bin/steplens")
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
        # Nothing may lead back to the checkout or its build.
        self.env = {key: value for key, value in os.environ.items() if key not in ("STEPLENS_BINARY", "PYTHONPATH")}
        self.env.update(JAX_PLATFORMS="cpu", NO_GCE_CHECK="true")

    def install(self, wheel):
        venv.create(self.home, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True, cwd=self.home, env=self.env)

    def run(self, code, *args, cwd=None, env=None, check=True):
        """Runs Python code, and gives the finished process with its output as text."""
        command = [self.python, "-c", textwrap.dedent(code), *map(str, args)]
        done = subprocess.run(command, cwd=cwd or self.home, env=self.env | (env or {}), capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done
