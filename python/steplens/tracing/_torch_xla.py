"""PyTorch/XLA's profiler, which takes no options."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch_xla.core.xla_model as xla_model
import torch_xla.debug.profiler as profiler
import torch_xla.runtime as runtime

from .._errors import InputError, UsageError
from ._destination import Place
from ._profiler import Settings, staging


class Profiler:
    def __init__(self, settings: Settings) -> None:
        if not hasattr(profiler, "start_trace"):
            raise InputError("this PyTorch/XLA cannot trace itself; update it, or use `steplens capture`")
        if settings.options:
            raise UsageError("PyTorch/XLA's profiler takes no options")

    @contextmanager
    def marker(self, name: str, number: int) -> Iterator[None]:
        # `StepTrace` would cut the graph, and `Trace` opens a scope in which `torch_xla.sync()` fails. Their base class
        # only records an event.
        event: Any = super(profiler.Trace, profiler.Trace(name, step_num=number, _r=1))
        event.__enter__()
        try:
            yield
        finally:
            event.__exit__(None, None, None)

    def wait_for_devices(self) -> None:
        xla_model.wait_device_ops()

    @contextmanager
    def recording(self, place: Place) -> Iterator[None]:
        with staging(place, runtime.global_ordinal() if runtime.process_count() > 1 else None) as logdir:
            profiler.start_trace(logdir)
            try:
                yield
            finally:
                profiler.stop_trace()
