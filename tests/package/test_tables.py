"""Tables, reports and diffs equal the command line's."""

import inspect
import io
import json
import pickle

import pytest
from kit import ROOT
from runs_kit import write_steps

FIXTURES = ROOT / "tests/fixtures"


def printed(steplens, *args):
    return json.loads(steplens(*args, "--format", "json"))


@pytest.mark.parametrize(
    "path", [ROOT / "examples/loader", FIXTURES / "jax", FIXTURES / "steplens"], ids=lambda it: it.name
)
def test_every_table_and_the_report_are_those_of_the_commands(api, steplens, path):
    run = api.open(path)
    assert run.tables() == [table["name"] for table in printed(steplens, "tables", path)["tables"]]
    assert run.report() == printed(steplens, "report", path)
    for name in [*run.tables(), "allocators"]:
        table, shown = run.table(name), printed(steplens, "show", name, path)
        assert (table.columns, table.to_pylist(), table.notes) == (shown["columns"], shown["rows"], shown["notes"]), (
            name
        )
        assert len(table) == len(shown["rows"])


@pytest.mark.parametrize(
    ("arguments", "flags"),
    [
        ({"limit": 3}, "--limit 3"),
        ({"limit": 0}, "--limit 0"),
        ({"ranks": 1, "steps": "2-"}, "--ranks 1 --steps 2-"),
        ({"ranks": [0], "steps": range(1, 3)}, "--ranks 0 --steps 1,2"),
        ({"start": 100_000.5, "end": "0.2s"}, "--from 100.0005ms --to 200ms"),
        ({"python": True}, "--set python=true"),
        ({"python": [True, False]}, "--set python=true --set python=false"),
        ({"python": None}, ""),
    ],
)
def test_arguments_mean_what_flags_do(api, show, examples, arguments, flags):
    assert list(api.open("ddp").table("ops", **arguments)) == show("ops", "ddp", *flags.split())


def test_no_table_has_an_option_that_a_keyword_hides(api, steplens):
    assert list(api.catalog().values()) == printed(steplens, "tables")["tables"]
    options = {option["name"] for table in api.catalog().values() for option in table["options"]}
    assert not options & set(inspect.signature(api.Run.table).parameters)


def test_summaries_print_as_their_commands_do(api, steplens, examples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "90")
    base = FIXTURES / "torch/trace.json.gz"
    report, diff = api.open("loader").report(limit=2, steps="1-"), api.diff(base, api.open("loader"))
    assert f"{report}\n" == steplens("report", "loader", "--limit=2", "--steps=1-").decode()
    assert f"{diff}\n" == steplens("diff", base, "loader").decode()
    assert diff == printed(steplens, "diff", base, "loader")
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert set(api.open("loader").report().findings[0]) == set(api.Finding.__annotations__)
    assert set(diff.changes[0]) == set(api.Change.__annotations__)


def test_a_diff_can_gate(api, tmp_path):
    base, new = write_steps(tmp_path / "a.json", 1000), write_steps(tmp_path / "b.json", 1500)
    diff = api.diff(base, new, fail_over=60)
    assert (diff.verdict, diff.change_fraction, diff.changes[0]["delta_us"]) == ("slower", 0.5, 500)
    with pytest.raises(api.RegressionError, match="b.json is more than 40% slower") as caught:
        api.diff(base, new, fail_over=40)
    assert caught.value.diff == diff


def test_rows_and_columns_are_found_across_batches(api, tmp_path):
    table = api.open(write_steps(tmp_path / "trace.json", count=66_000)).table("steps")
    assert table.to_arrow()["step"].num_chunks > 1
    assert table["start_us"] == [row["start_us"] for row in table] == [step * 1000 for step in range(66_000)]
    assert [row["start_us"] for row in [*table[65_535:65_537], table[-1]]] == [65_535_000, 65_536_000, 65_999_000]
    with pytest.raises(IndexError):
        table[66_000]
    with pytest.raises(KeyError, match="it has: rank"):
        table["nothing"]


@pytest.mark.parametrize("name", ["events", "inputs", "kernels"])
def test_arrow_polars_and_duckdb_get_what_parquet_holds(api, steplens, examples, name):
    import duckdb
    import pyarrow.parquet

    rows = api.open("loader").table(name)
    written = pyarrow.parquet.read_table(io.BytesIO(steplens("show", name, "loader", "--format=parquet")))
    assert rows.to_arrow().equals(written)
    assert pyarrow.schema(rows).equals(written.schema)
    assert rows.to_polars().to_dicts() == written.to_pylist()
    assert duckdb.sql("select * from rows").fetchall() == [tuple(row.values()) for row in written.to_pylist()]
    # A stream outlives its table and its run.
    reader = pyarrow.RecordBatchReader.from_stream(api.open("loader").table(name))
    assert reader.read_all().equals(written)


@pytest.mark.parametrize("has_pyarrow", [True, False])
def test_the_peers_keep_types_and_nulls_with_and_without_pyarrow(installed, examples, has_pyarrow):
    code = f"""
        import sys
        if not {has_pyarrow}:
            sys.modules["pyarrow"] = None
        import duckdb, steplens
        run = steplens.open("loader")
        for name in ["steps", "events", "lines", "kernels"]:
            table = run.table(name)
            frame = table.to_pandas()
            assert list(frame) == table.columns
            assert frame.astype(object).where(frame.notna(), None).to_dict("records") == list(table), name
        assert str(run.table("lines").to_pandas().dtypes["alloc_bytes"]) == "Int64"
        rows = run.table("steps")
        frame = rows.to_pandas()
        assert [str(frame.dtypes[name]) for name in ["rank", "duration_us", "inferred"]] == ["int64", "float64", "bool"]
        frame.loc[0, "duration_us"] = 0
        assert rows[0]["duration_us"] > 0
        assert duckdb.sql("select count(*) from rows a, rows b").fetchall() == [(64,)]
        assert rows.to_polars().height == 8
    """
    installed.run(code, cwd=examples)


def test_text_from_a_trace_stays_text(api, tmp_path):
    run = api.open(write_steps(tmp_path / "<i>\x1b[1m.json"))
    for shown in (run, run.table("ops"), run.table("inputs"), api.diff(run, run)):
        assert not any(text in shown._repr_html_() for text in ("<b>", "<i>", "\x1b"))
    assert "&lt;b&gt;aten::mm" in run._repr_html_()
