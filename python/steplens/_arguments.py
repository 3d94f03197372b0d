"""Spells Python's values as the command line takes them, so that the same code checks both."""

from __future__ import annotations

import os
import sys

from ._errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import SupportsIndex, TypeAlias

    Location: TypeAlias = str | os.PathLike[str]
    Numbers: TypeAlias = str | SupportsIndex | Iterable[SupportsIndex]
    Time: TypeAlias = str | float
    Option: TypeAlias = str | int | float | Iterable[str | int | float] | None


def paths(given: Iterable[Location | Iterable[Location]]) -> list[str]:
    # Not through pathlib, which would fold the slashes of a URL.
    found = [os.fsdecode(path) for paths in given for path in _each(paths)]  # type: ignore[arg-type]
    if not found:
        raise UsageError("no path was given")
    return [path if os.path.lexists(path) else os.path.expanduser(path) for path in found]


def scope(
    ranks: Numbers | None, steps: Numbers | None, start: Time | None, end: Time | None
) -> tuple[str | None, str | None, str | None, str | None]:
    return _numbers(ranks), _numbers(steps), _time(start), _time(end)


def settings(options: Mapping[str, Option]) -> list[tuple[str, str]]:
    """A list repeats its key. An empty one is an empty value."""
    given = {key: _each(values) or [""] for key, values in options.items() if values is not None}
    return [(key, _word(value)) for key, values in given.items() for value in values]


def limit(rows: int | None) -> int | None:
    if rows is not None and rows < 0:
        raise UsageError(f"limit is {rows}: expected a number that is not negative")
    return None if rows is None else min(rows, sys.maxsize)


def positive(name: str, number: float | None) -> float | None:
    if number is not None and not 0 < number < 1e9:
        raise UsageError(f"{name} is {number}: expected a number above 0")
    return number


def _each(values: object) -> list[object]:
    if isinstance(values, str | bytes | os.PathLike) or not hasattr(values, "__iter__"):
        return [values]
    return list(values)


def _word(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    # NumPy's booleans are no subclass of Python's.
    return str(value).lower() if type(value).__name__ in ("bool", "bool_") else str(value)


def _numbers(numbers: Numbers | None) -> str | None:
    if isinstance(numbers, range) and numbers and numbers.step == 1:
        return f"{numbers[0]}-{numbers[-1]}"
    return None if numbers is None else ",".join(map(_word, _each(numbers)))


def _time(time: Time | None) -> str | None:
    """A number is in microseconds, as in the tables."""
    return time if time is None or isinstance(time, str) else f"{time:.6f}us"
