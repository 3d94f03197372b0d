"""The traced region: its warm-up, its steps, and the order in which things start and stop."""

import ctypes
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from .._errors import TraceWarning, UsageError
from . import _detection
from ._destination import Destination
from ._detection import Framework
from ._profiler import Profiler, Settings
from ._samples import Sampler

Item = TypeVar("Item")


def trace(
    logdir: str | os.PathLike[str],
    *,
    warmup: int = 0,
    steps: int | None = None,
    framework: Framework | None = None,
    stacks: bool = True,
    samples: bool = True,
    include: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    pathways_hosts: int | None = None,
) -> "Trace":
    """Gives a context manager that records its body. Steps are inferred unless they are marked.

        with steplens.trace("logs", warmup=3, steps=10) as trace:
            for batch in trace.steps(loader):
                train(batch)

    Args:
        logdir: A folder or a store's URL. Each trace gets a folder under `plugins/profile` there.
        warmup: Marked steps to leave out at the start.
        steps: Marked steps after which the trace is written. The body goes on.
        framework: Whose profiler to run. By default it is the one that the program uses, if any.
        stacks: Whether the framework traces Python's calls, which gives ops their lines and slows the job down.
        samples: Whether to sample Python's lines as well, from another process.
        include: Parts of paths that count as your code in the samples, such as a package's name.
        options: JAX's advanced configuration, or further arguments of PyTorch's `profile` or of TensorFlow's
            `ProfilerOptions`.
        pathways_hosts: Under Pathways, the most worker hosts to trace. By default it is all.
    """
    counts = {"warmup": (warmup, 0), "steps": (steps, 1), "pathways_hosts": (pathways_hosts, 1)}
    for name, (count, least) in counts.items():
        if count is not None and (not isinstance(count, int) or count < least):
            raise UsageError(f"{name} must be a whole number of at least {least}, not {count!r}")
    _detection.check(framework)
    parts = [include] if isinstance(include, str) else list(include)
    settings = Settings(stacks, dict(options or {}), pathways_hosts)
    return Trace(_Plan(os.fspath(logdir), warmup, steps, framework, samples, parts, settings))


@dataclass(frozen=True)
class _Plan:
    logdir: str
    warmup: int
    steps: int | None
    framework: Framework | None
    samples: bool
    include: list[str]
    settings: Settings


class Trace:
    """A region that is being recorded. `steplens.trace` makes it."""

    folder: str | None
    """Where the files go, from the moment that recording begins."""
    framework: Framework | None
    """Whose profiler runs, likewise."""

    def __init__(self, plan: _Plan) -> None:
        self.folder = self.framework = None
        self._plan = plan
        # A forked child inherits all this, and must stop and write nothing.
        self._pid: int | None = None
        self._is_over = False
        self._steps_done = 0
        self._has_unused_step = False
        self._open_step: _Step | None = None
        self._profiler: Profiler | None = None
        self._running = ExitStack()

    def __enter__(self) -> "Trace":
        if self._pid is not None:
            raise UsageError("a trace records once; call steplens.trace again for another")
        self._destination = Destination(self._plan.logdir)
        self._pid = os.getpid()
        if self._plan.warmup == 0:
            self._start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._pid != os.getpid():
            # Even to free them would run their clean-up, so the child keeps them for good.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._running))
            return
        if kind is None:
            self._stop(is_sound=True)
            self._warn_of_misuse()
            return
        # The program's own exception matters more than any of ours.
        try:
            self._stop(is_sound=False)
        except Exception as error:
            warnings.warn(f"steplens could not finish the trace: {error}", TraceWarning, stacklevel=2)

    def step(self, name: str = "step") -> "_Step":
        """Gives a context manager that marks one step. Steps do not nest, and belong to one thread."""
        self._has_unused_step = True
        return _Step(self, name)

    def steps(self, items: Iterable[Item], name: str = "step") -> Iterator[Item]:
        """Marks each turn of a loop over `items` as a step, which lasts until the next item has arrived."""
        # A step that began with its own fetch would leave an empty one at the end, since no marker can be withdrawn.
        iterator = iter(items)
        item = next(iterator, _End())
        while not isinstance(item, _End):
            with self.step(name):
                yield item
                item = next(iterator, _End())

    def _begin_step(self, step: "_Step") -> None:
        self._has_unused_step = False
        if self._pid is None:
            raise UsageError("a step belongs inside `with steplens.trace(...) as trace:`")
        # One that is still open was left by a `break`, in a generator that lives on.
        if self._open_step:
            self._end_step(self._open_step, is_sound=True)
        if self._pid != os.getpid():
            return
        self._stop_if_complete()
        if self._is_over:
            return
        if self.folder is None and self._steps_done >= self._plan.warmup:
            self._start()
        self._open_step = step
        if self._profiler:
            step.marker.enter_context(self._profiler.marker(step.name, self._steps_done))

    def _end_step(self, step: "_Step", is_sound: bool) -> None:
        if step is not self._open_step or self._pid != os.getpid():
            return
        self._open_step = None
        step.marker.close()
        self._steps_done += 1
        # A generator that is being closed could not pass on an error, so the next step or the end takes this over.
        if is_sound:
            self._stop_if_complete()

    def _stop_if_complete(self) -> None:
        if self._plan.steps is not None and self._steps_done >= self._plan.warmup + self._plan.steps:
            self._stop(is_sound=True)

    def _start(self) -> None:
        plan, destination = self._plan, self._destination
        framework = plan.framework or _detection.in_use()
        profiler = _detection.profiler(framework, plan.settings) if framework else None
        # Undone in reverse, and each part whatever becomes of the others.
        with ExitStack() as running:
            # A start that fails is not tried again at every step.
            self._is_over = True
            place = running.enter_context(destination.new_capture())
            sampler = running.enter_context(Sampler(place.folder, plan.include)) if plan.samples else None
            if profiler:
                # The warm-up's work must not spill into the first step.
                profiler.wait_for_devices()
                running.enter_context(profiler.recording(place))
            if sampler:
                running.enter_context(sampler.sampling())
            self._running, self._is_over = running.pop_all(), False
        self._profiler, self.framework, self.folder = profiler, framework, place.shown

    def _stop(self, is_sound: bool) -> None:
        profiler, self._profiler, self._is_over = self._profiler, None, True
        with self._running:
            if step := self._open_step:
                self._open_step = None
                step.marker.close()
            # After an exception, a device may be waiting for a peer that will never come.
            if profiler and is_sound:
                profiler.wait_for_devices()

    def _warn_of_misuse(self) -> None:
        messages = []
        if self._has_unused_step:
            messages.append("`trace.step()` alone marks nothing; put the step inside `with trace.step():`")
        if self.folder is None:
            messages.append(
                f"steplens recorded nothing, since no step came after the warm-up of {self._plan.warmup}; "
                f"{self._steps_done} were marked with `trace.step()` or `trace.steps(...)`"
            )
        elif self.framework is None and (late := _detection.imported()):
            messages.append(f"{late[0]} was imported after the trace began, so its profiler did not run")
        for message in messages:
            warnings.warn(message, TraceWarning, stacklevel=3)


class _End:
    """What an exhausted iterator gives."""


class _Step:
    def __init__(self, region: Trace, name: str) -> None:
        self._region, self.name, self.marker = region, name, ExitStack()

    def __enter__(self) -> None:
        self._region._begin_step(self)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._region._end_step(self, is_sound=kind is None)
