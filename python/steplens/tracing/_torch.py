"""PyTorch's profiler."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from ._destination import Place
from ._profiler import Settings


class Profiler:
    def __init__(self, settings: Settings) -> None:
        self._arguments: dict[str, Any] = {"record_shapes": True, "with_stack": settings.stacks, **settings.options}

    @contextmanager
    def marker(self, name: str, number: int) -> Iterator[None]:
        # The name that PyTorch's own schedule gives a step, by which every viewer knows one.
        with (
            torch.profiler.record_function(f"ProfilerStep#{number}"),
            nullcontext() if name == "step" else torch.profiler.record_function(name),
        ):
            yield

    def wait_for_devices(self) -> None:
        # To ask a device that the program has not used would claim memory on it.
        for backend in (torch.cuda, getattr(torch, "xpu", None)):
            if backend and backend.is_initialized():
                backend.synchronize()

    @contextmanager
    def recording(self, place: Place) -> Iterator[None]:
        profile = torch.profiler.profile(**self._arguments)
        profile.start()
        try:
            yield
        finally:
            profile.stop()
            # As its TensorBoard handler names a file.
            name = f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
            profile.export_chrome_trace(str(place.folder / name))
