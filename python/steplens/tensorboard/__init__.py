"""The TensorBoard plugin: a tab that holds the whole viewer.

TensorBoard finds `Loader` through the package's entry point. Nothing else imports this, so it is no dependency.
"""

import argparse
import os
import re
import shlex
from typing import Any

from tensorboard.plugins import base_plugin

from ._relay import Application, Relay


class Loader(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("steplens plugin")
        group.add_argument(
            "--steplens_flags",
            metavar="FLAGS",
            type=shlex.split,
            default=[],
            help="Flags for `steplens view`, such as --steplens_flags='--source src --hide_capture_profile_button'.",
        )
        group.add_argument(
            "--steplens_allowed_hosts",
            metavar="NAMES",
            default="",
            help="Names of proxies, with commas between, through which a capture may be started.",
        )

    def load(self, context: Any) -> "Plugin | None":
        # A program that embeds TensorBoard need not give it any flags.
        def flag(name: str) -> Any:
            return getattr(context.flags, name, None)

        paths = [flag("logdir")] if flag("logdir") else _paths_in_spec(flag("logdir_spec") or "")
        paths = paths or ([context.logdir] if context.logdir else [])
        if not paths:
            return None
        hosts = (flag("steplens_allowed_hosts") or "").split(",")
        return Plugin(Relay([_as_folder(path) for path in paths], flag("steplens_flags") or [], hosts))


class Plugin(base_plugin.TBPlugin):  # type: ignore[misc]
    # XProf's is `profile`.
    plugin_name = "steplens"

    def __init__(self, relay: Relay) -> None:
        self._relay = relay

    def get_plugin_apps(self) -> dict[str, Application]:
        return {"/*": self._relay}

    def is_active(self) -> bool:
        """Always, since traces are told by their content, which takes too long here, and an empty tab can capture."""
        return True

    def frontend_metadata(self) -> Any:
        # The viewer watches for new runs by itself.
        return base_plugin.FrontendMetadata(es_module_path="/entry.js", tab_name="steplens", disable_reload=True)


def _paths_in_spec(spec: str) -> list[str]:
    """Of `NAME:PATH,...`, in which a name is optional and a path may be a URL."""
    return [re.sub(r"^[^:/]*:(?!//)", "", item) for item in spec.split(",") if item]


def _as_folder(path: str) -> str:
    """With a final slash, a bucket's folder may still be empty."""
    if "://" in path:
        url, mark, query = path.partition("?")
        return url.rstrip("/") + "/" + mark + query
    return os.path.expanduser(path)
