"""Reports and comparisons: the JSON of their commands, which prints as their text."""

import json
from typing import Any, Literal, TypedDict, TypeVar, cast

from ._styled import as_html, as_plain

Kind = TypeVar("Kind", bound="Summary")


class Finding(TypedDict):
    """A loss of at least 5% of the run."""

    kind: str
    message: str
    cost_fraction: float
    file: str | None
    line: int | None
    function: str | None
    code: str | None
    call: str | None
    rank: int | None
    step: int | None
    evidence: list[str]
    advice: str
    start_us: float | None
    end_us: float | None
    link: str | None


class Change(TypedDict):
    """A part of the difference between two runs, for one step."""

    name: str
    delta_us: float
    base_us: float
    new_us: float
    file: str | None
    line: int | None


class Summary(dict[str, Any]):
    _styled = ""

    @classmethod
    def of(cls: type[Kind], document: str, styled: str) -> Kind:
        summary = cls(json.loads(document))
        summary._styled = styled
        return summary

    @property
    def warnings(self) -> list[str]:
        """Damage and loss in the input."""
        return cast(list[str], self["warnings"])

    @property
    def notes(self) -> list[str]:
        """What a sound trace cannot tell."""
        return cast(list[str], self["notes"])

    def __repr__(self) -> str:
        return as_plain(self._styled)

    def _repr_html_(self) -> str:
        return as_html(self._styled)


class Report(Summary):
    """A dict that equals the output of `steplens report --format json`, and prints as that of `steplens report`."""

    @property
    def findings(self) -> list[Finding]:
        """The costliest first."""
        return cast(list[Finding], self["findings"])


class Diff(Summary):
    """A dict that equals the output of `steplens diff --format json`, and prints as that of `steplens diff`."""

    @property
    def verdict(self) -> Literal["same", "slower", "faster"]:
        return cast(Literal["same", "slower", "faster"], self["verdict"])

    @property
    def change_fraction(self) -> float:
        """Of the base's mean step."""
        return cast(float, self["change_fraction"])

    @property
    def changes(self) -> list[Change]:
        """The largest first. They add up to the difference of the mean steps."""
        return cast(list[Change], self["changes"])
