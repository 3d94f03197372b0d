"""DuckDB reads what steplens writes, and recomputes its tables from `events`."""

import json
from pathlib import Path

import duckdb
import pytest
import synthetic

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/ddp"


def query(sql):
    result = duckdb.sql(sql)
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def test_tables_are_the_same_in_parquet_and_csv_as_in_json(steplens, show, tmp_path):
    def tables(*path):
        return json.loads(steplens("tables", *path, "--format", "json"))["tables"]

    inputs = [EXAMPLE, synthetic.kineto(tmp_path / "gpu.json", 1), synthetic.tpu_space(tmp_path / "tpu.xplane.pb", 1)]
    compared = set()
    for path in inputs:
        for table in tables(path):
            want = show(table["name"], path)
            for form in ("parquet", "csv"):
                steplens("show", table["name"], path, "-o", tmp_path / f"out.{form}")
            parquet = f"'{tmp_path}/out.parquet'"
            types = {row["column_name"]: row["column_type"] for row in query(f"describe from {parquet}")}
            assert list(types) == [column["name"] for column in table["columns"]]
            assert query(f"from {parquet}") == want
            assert query(f"from read_csv('{tmp_path}/out.csv', header = true, columns = {types})") == want
            compared |= {it["unit"] for it in table["columns"] if any(row[it["name"]] is not None for row in want)}
    # The writers know a column only by its unit. These inputs have no power, which is written as any rate is.
    assert {column["unit"] for table in tables() for column in table["columns"]} - compared == {"watts", "joules"}


def test_events_add_up_to_the_other_tables_across_row_groups(steplens, show, tmp_path):
    path, events = synthetic.kineto(tmp_path / "gpu.json", 3, launches=50_000), tmp_path / "events.parquet"
    steplens("show", "events", path, "--set", "args=true", "-o", events)

    assert query(f"select num_row_groups from parquet_file_metadata('{events}')") == [{"num_row_groups": 2}]
    totals = query(f"select name, sum(duration_us) total from '{events}' where kind = 'kernel' group by all")
    assert {row["name"]: row["total"] for row in totals} == pytest.approx(
        {row["name"]: row["total_us"] for row in show("kernels", path)}
    )
    linked = f"""
        select count(*) launches from '{events}' call join '{events}' work using (rank, launch_id)
        where call.kind = 'launch' and work.device is not null and (work.args ->> 'correlation') = launch_id
    """
    assert query(linked) == [{"launches": 50_000}]


def test_a_folder_of_parquet_has_the_rows_of_every_table(steplens, show, tmp_path):
    part, folder = ["--ranks", "1", "--steps", "1-2"], tmp_path / "tables"
    steplens("convert", EXAMPLE, "--to", "parquet", *part, "--set", "events.args=true", "-o", folder)

    names = [table["name"] for table in json.loads(steplens("tables", EXAMPLE, *part, "--format", "json"))["tables"]]
    assert sorted(path.stem for path in folder.iterdir()) == sorted(names)
    for name in names:
        settings = ["--set", "args=true"] if name == "events" else []
        assert query(f"from '{folder}/{name}.parquet'") == show(name, EXAMPLE, *part, *settings), name
