"""Which framework a program uses. None is imported or initialised to find out."""

import gc
import importlib
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal

from .._errors import TraceWarning, UsageError
from ._profiler import Profiler, Settings

Framework = Literal["jax", "torch", "torch_xla", "tensorflow"]

# Programs often load data with one framework and compute with another. So each comes with a class that a program which
# computes with it has objects of, and those that also serve as loaders come last.
STATE: dict[Framework, Callable[[Any], type]] = {
    "jax": lambda jax: jax.Array,
    "torch": lambda torch: torch.nn.Parameter,
    "tensorflow": lambda tensorflow: tensorflow.Variable,
}
NAMES: tuple[Framework, ...] = ("torch_xla", *STATE)


def check(framework: str | None) -> None:
    if framework is not None and framework not in NAMES:
        raise UsageError(f"framework must be one of {', '.join(NAMES)}, not {framework!r}")


def imported() -> list[Framework]:
    return [name for name in NAMES if sys.modules.get(name)]


def in_use() -> Framework | None:
    candidates = imported()
    # Nothing imports PyTorch/XLA in passing, while it imports PyTorch and JAX.
    if len(candidates) <= 1 or candidates[0] == "torch_xla":
        return next(iter(candidates), None)
    classes = set(map(type, gc.get_objects()))
    with_state = [name for name in candidates if _has_objects(name, classes)]
    likely = with_state or _named_by_program(candidates) or candidates
    if len(likely) > 1:
        message = f"the program uses {' and '.join(likely)}, so steplens traces {likely[0]}; `framework=` chooses"
        warnings.warn(message, TraceWarning, stacklevel=4)
    return likely[0]


def profiler(framework: Framework, settings: Settings) -> Profiler:
    if settings.pathways_hosts and framework != "jax":
        raise UsageError(f"pathways_hosts is for JAX, and this traces {framework}")
    made: Profiler = importlib.import_module(f"._{framework}", __package__).Profiler(settings)
    return made


def _has_objects(name: Framework, classes: set[type]) -> bool:
    state = STATE[name](sys.modules[name])
    return any(issubclass(kind, state) for kind in classes)


def _named_by_program(candidates: list[Framework]) -> list[Framework]:
    """Those that the main script or the notebook has imported itself."""
    values = list(vars(sys.modules["__main__"]).values())
    packages = {value.__name__.partition(".")[0] for value in values if issubclass(type(value), ModuleType)}
    return [name for name in candidates if name in packages]
