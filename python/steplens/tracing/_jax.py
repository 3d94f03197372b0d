"""JAX's profiler, on its own backends and under Pathways.

`start_trace` and `stop_trace` are looked up at each call, since `pathwaysutils` replaces them.
"""

import contextlib
import inspect
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import jax

from .._errors import InputError
from ._destination import Place
from ._profiler import Settings, staging

# The advanced option by which JAX's own profiler limits the Pathways hosts that it traces. Its default is 1.
HOSTS_KEY = "pathways_max_num_hosts"


class Profiler:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def marker(self, name: str, number: int) -> AbstractContextManager[object]:
        return jax.profiler.StepTraceAnnotation(name, step_num=number)

    def wait_for_devices(self) -> None:
        for array in jax.live_arrays():  # type: ignore[no-untyped-call]
            # It may have been donated since. If its computation failed, the program will hear when it asks.
            with contextlib.suppress(Exception):
                array.block_until_ready()

    @contextlib.contextmanager
    def recording(self, place: Place) -> Iterator[None]:
        # During a remote capture, a start would seem to succeed, and JAX could never trace again.
        if getattr(jax.profiler.TraceAnnotation, "is_enabled", bool)():
            raise InputError("JAX's profiler is busy with another trace, or with a capture through its server")
        is_patched = "max_num_hosts" in inspect.signature(jax.profiler.start_trace).parameters
        is_proxy = "proxy" in (getattr(jax.config, "jax_platforms", None) or "")
        with contextlib.ExitStack() as running:
            if is_patched or is_proxy or self._settings.pathways_hosts:
                self._start_pathways(place, is_patched)
                place.has_workers = True
            else:
                logdir = running.enter_context(staging(place, jax.process_index() if jax.process_count() > 1 else None))
                jax.profiler.start_trace(logdir, profiler_options=self._options(self._settings.options))
            running.callback(jax.profiler.stop_trace)
            yield

    def _start_pathways(self, place: Place, is_patched: bool) -> None:
        # The count is an upper limit, and no host has less than one device.
        hosts = self._settings.pathways_hosts or jax.device_count()
        # Only here, since a device's tracer may refuse a key that it does not know.
        options = self._options(self._settings.options if is_patched else {HOSTS_KEY: hosts, **self._settings.options})
        options.repository_path, options.session_id = place.logdir, place.id
        # Otherwise, workers that fail to start are only a line in the log.
        options.raise_error_on_start_failure = True
        patched: dict[str, Any] = {"max_num_hosts": hosts} if is_patched else {}
        jax.profiler.start_trace(place.logdir, profiler_options=options, **patched)

    def _options(self, advanced: dict[str, Any]) -> jax.profiler.ProfileOptions:
        options = jax.profiler.ProfileOptions()
        options.host_tracer_level, options.python_tracer_level = 2, int(self._settings.stacks)
        options.enable_hlo_proto = options.include_dataset_ops = True
        options.advanced_configuration = advanced
        return options
