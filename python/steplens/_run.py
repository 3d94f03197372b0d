"""A run, and the questions that can be asked of it."""

from __future__ import annotations

import os

from . import _arguments, _native
from ._errors import RegressionError, TraceWarning, UsageError
from ._table import Table, width

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ._arguments import Location, Numbers, Option, Time
    from ._summaries import Diff, Report
    from ._viewer import Page, Viewer

os.register_at_fork(
    before=_native.before_fork,
    after_in_parent=lambda: _native.after_fork(False),
    after_in_child=lambda: _native.after_fork(True),
)


class Run:
    """One job's files from one time, as `steplens.open` gives them. Threads and forked processes may share it.

    Methods that take `ranks`, `steps`, `start` and `end` narrow it by them. The first two are a number, several, or
    text such as "2-". The others are microseconds after the run's start, or text such as "1.5s".
    """

    def __init__(
        self,
        paths: list[str],
        run: str | None,
        rules: str | None,
        peak_tflops: float | None,
        peak_gbps: float | None,
        cluster: object = None,
    ) -> None:
        self._cluster = None
        if cluster is None:
            self._native = _native.Run(paths, run, rules, peak_tflops, peak_gbps)
        else:
            from ._cluster import Cluster

            self._cluster = Cluster(cluster, paths, run, (rules, peak_tflops, peak_gbps))
            self._native = self._cluster.native
        self._knowledge = (os.path.abspath(rules) if rules and "://" not in rules else rules, peak_tflops, peak_gbps)
        self._warned: set[str] = set()

    @property
    def name(self) -> str:
        """Its folder or its first file."""
        return self._native.names()[0]

    @property
    def others(self) -> list[str]:
        """The other runs under the same paths, newest first, as `open` takes them for `run`."""
        return self._native.names()[1]

    def tables(self) -> list[str]:
        """The names of the tables that have rows."""
        names, warnings = self._native.tables()
        self._warn(warnings)
        return names

    def table(
        self,
        name: str,
        *,
        limit: int | None = None,
        ranks: Numbers | None = None,
        steps: Numbers | None = None,
        start: Time | None = None,
        end: Time | None = None,
        **options: Option,
    ) -> Table:
        """The rows of `steplens show`. `options` are the table's own, as `--set` passes them."""
        scope = _arguments.scope(ranks, steps, start, end)
        table = Table(self._ask("table", name, _arguments.settings(options), scope, _arguments.limit(limit)))
        self._warn(table.warnings)
        return table

    def report(
        self,
        *,
        limit: int | None = None,
        ranks: Numbers | None = None,
        steps: Numbers | None = None,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Report:
        """The summary and the findings of `steplens report`, with `limit` rows of each table."""
        from ._summaries import Report

        scope = _arguments.scope(ranks, steps, start, end)
        report = Report.of(*self._ask("report", scope, _arguments.limit(limit), width()))
        self._warn(report.warnings)
        return report

    def view(self, *, height: int = 720, max_mb: float = 20) -> Page:
        """The viewer for a notebook's output. It needs no server, and is kept with the notebook."""
        from ._viewer import Page

        _arguments.positive("max_mb", max_mb)
        return Page(self._native.page(int(max_mb * 1e6)), height)

    def serve(self, *, height: int = 720, port: int = 0, source: Location | Iterable[Location] = ()) -> Viewer:
        """Starts `steplens view`, with every event and page, on loopback. In a notebook it shows as a frame."""
        from ._viewer import Viewer

        names = ("rules", "peak-tflops", "peak-gbps")
        flags = [f"--{name}={value}" for name, value in zip(names, self._knowledge, strict=True) if value]
        flags += [f"--source={folder}" for folder in (_arguments.paths([source]) if source else [])]
        return Viewer([f"--port={port}", *flags, "--", *self._native.paths()], self.name, height)

    def _ask(self, method: str, *arguments: object) -> Any:
        if self._cluster:
            return self._cluster.answer(method, arguments)
        return getattr(self._native, method)(*arguments, None)

    def _warn(self, messages: list[str]) -> None:
        for message in messages:
            if message not in self._warned:
                import warnings

                self._warned.add(message)
                warnings.warn(message, TraceWarning, stacklevel=3)

    def _others_note(self) -> str:
        count = len(self.others)
        return f"{count} other {'run' if count == 1 else 'runs'} in .others" if count else ""

    def __repr__(self) -> str:
        return f"<steplens.Run {', '.join(filter(None, [repr(self.name), self._others_note()]))}>"

    def _repr_html_(self) -> str:
        from ._styled import remark

        others = self._others_note()
        return self.report()._repr_html_() + (remark(f"There is more under these paths: {others}.") if others else "")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same run again."""
        return Run, (self._native.paths(), self.name, *self._knowledge)


def open(
    path: Location | Iterable[Location],
    *more: Location,
    run: str | None = None,
    rules: Location | None = None,
    peak_tflops: float | None = None,
    peak_gbps: float | None = None,
    cluster: object = None,
) -> Run:
    """Opens the newest run under files, folders or store URLs, or the one whose name has `run` in it.

    With a `SparkSession` or a `concurrent.futures.Executor` as `cluster`, its machines read the files.
    The other arguments are the command line's flags of the same names.
    """
    return Run(
        _arguments.paths([path, *more]),
        run,
        os.fspath(rules or os.environ.get("STEPLENS_RULES", "")) or None,
        _arguments.positive("peak_tflops", peak_tflops),
        _arguments.positive("peak_gbps", peak_gbps),
        cluster,
    )


def diff(
    base: Run | Location,
    new: Run | Location,
    *,
    fail_over: float | None = None,
    measure: str | None = None,
    limit: int | None = None,
    ranks: Numbers | None = None,
    steps: Numbers | None = None,
    start: Time | None = None,
    end: Time | None = None,
) -> Diff:
    """Compares two runs, as `steplens diff` does. `measure` chooses among those of two pprof profiles.

    Raises `RegressionError` if the new one is slower beyond noise, and by more than `fail_over` percent.
    """
    from ._summaries import Diff

    if fail_over is not None and not fail_over >= 0:
        raise UsageError(f"fail_over is {fail_over}: expected a percentage, such as 5")
    base, new = (run if isinstance(run, Run) else open(run) for run in (base, new))
    scope = _arguments.scope(ranks, steps, start, end)
    document, text, is_over = base._native.diff(
        new._native, scope, _arguments.limit(limit), fail_over, measure, width()
    )
    result = Diff.of(document, text)
    new._warn(result.warnings)
    if is_over:
        worse = "slower" if result["unit"] == "us" else "larger"
        error = RegressionError(f"{result['new']} is more than {fail_over:g}% {worse}\n\n{result}")
        error.diff = result
        raise error
    return result


def catalog() -> dict[str, dict[str, Any]]:
    """Every table by its name, with its columns and options, as `steplens tables --format json` describes it."""
    import json

    return {table["name"]: table for table in json.loads(_native.catalog())}
