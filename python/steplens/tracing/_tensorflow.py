"""TensorFlow's profiler."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import tensorflow as tf

from ._destination import Place
from ._profiler import Settings, staging


class Profiler:
    def __init__(self, settings: Settings) -> None:
        levels = {"host_tracer_level": 2, "device_tracer_level": 1, "python_tracer_level": int(settings.stacks)}
        self._options = tf.profiler.experimental.ProfilerOptions(**levels | settings.options)

    def marker(self, name: str, number: int) -> AbstractContextManager[object]:
        marker: AbstractContextManager[object] = tf.profiler.experimental.Trace(name, step_num=number, _r=1)
        return marker

    def wait_for_devices(self) -> None:
        # A session's `run` has waited already.
        if tf.executing_eagerly():
            tf.test.experimental.sync_devices()

    @contextmanager
    def recording(self, place: Place) -> Iterator[None]:
        with staging(place) as logdir:
            tf.profiler.experimental.start(logdir, self._options)
            try:
                yield
            finally:
                tf.profiler.experimental.stop()
