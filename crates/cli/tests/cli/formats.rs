//! The output formats, and that text from a trace stays text in each. DuckDB reads them in `tests/peers`.

use serde_json::json;
use steplens_analysis::{TABLES, topic_of};

use crate::support::events::*;
use crate::support::{Folder, repository};

fn hostile() -> Folder {
    let names = ["=1+1", " @cmd", "a\u{1b}[31m,\"b\"\n\u{9b}2J\u{202e}", "注意力</script>"];
    Folder::of(trace(names.iter().zip(0..).map(|(name, index)| kernel(name, index * 10, 9 - index))))
}

#[test]
fn json_has_the_contracts_shape_and_exact_text() {
    let table = hostile().json("show kernels . --limit 3");
    assert_eq!(
        table.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["schema", "table", "columns", "rows", "warnings", "notes"]
    );
    assert_eq!(
        (&table["schema"], &table["table"], table["rows"].as_array().unwrap().len()),
        (&json!(1), &json!("kernels"), 3)
    );
    assert_eq!(table["rows"][2]["name"], "a\u{1b}[31m,\"b\"\n\u{9b}2J\u{202e}");
    assert_eq!(hostile().json("report .")["findings"], json!([]));
}

#[test]
fn no_control_character_reaches_a_terminal() {
    let folder = hostile().with("rank\u{1b}[2J.json", "x");
    for line in
        ["report .", "show kernels .", "show events .", "report . --format json", "show kernels . --format json"]
    {
        let outcome = folder.run(line);
        let text = outcome.stdout + &outcome.stderr;
        assert!(text.contains("[31m,") && text.contains("[2J.json") && !text.contains(['\u{1b}', '\u{9b}']), "{line}");
    }
}

#[test]
fn csv_defuses_formulas() {
    let csv = hostile().run("show kernels . --format csv").stdout;
    assert!(
        csv.starts_with(
            "name,class,count,total_us,total_fraction,mean_us,min_us,max_us\n'=1+1,compute,1,9,0.3,9,9,9\n' @cmd,"
        ),
        "{csv}"
    );
}

#[test]
fn a_file_gets_the_format_of_its_name_and_never_replaces_an_input() {
    let folder = hostile();
    assert_eq!(folder.run("show kernels trace -o out.parquet").stdout, "");
    assert!(std::fs::read(folder.path("out.parquet")).unwrap().starts_with(b"PAR1"));
    folder.run("show kernels . -o ./trace").fails(2, "is an input");
    folder.run("show kernels . -o nowhere/out.csv").fails(1, "nowhere/out.csv: ");
    folder.run("show kernels missing -o out.parquet").fails(1, "missing");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
    assert!(std::fs::read(folder.path("out.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn a_table_replaces_neither_the_rules_nor_the_file_on_standard_input() {
    let folder = hostile().with("rules.toml", "");
    folder.run("show kernels trace --rules rules.toml -o rules.toml").fails(2, "is an input");
    if cfg!(target_os = "linux") {
        let input = std::fs::File::open(folder.path("trace")).unwrap();
        crate::support::outcome(folder.command("show kernels - -o trace").stdin(input)).fails(2, "is an input");
    }
}

#[test]
fn tables_lists_those_with_data() {
    let names = |line| {
        hostile().json(line)["tables"].as_array().unwrap().iter().map(|table| table["name"].clone()).collect::<Vec<_>>()
    };
    let (with_data, all) = (names("tables ."), names("tables"));
    assert_eq!(with_data[..4], ["inputs", "devices", "kernels", "events"]);
    assert!(!with_data.contains(&json!("hlo-ops")) && all.contains(&json!("hlo-ops")));
}

/// Run with `UPDATE_DOCS=1` to rewrite the pages.
#[test]
fn the_table_reference_is_current() {
    const MARK: &str = "<!-- The rest is generated from the tables' definitions. -->\n";
    for tables in TABLES.chunk_by(|a, b| topic_of(a) == topic_of(b)) {
        let mut reference = String::new();
        for table in tables {
            reference += &format!("\n## `{}`\n\n{}.\n\n", table.name, table.about);
            if topic_of(table) == "tfprof" && table.name != tables[0].name {
                reference += &format!("It has the columns and the options of `{}`.\n", tables[0].name);
                continue;
            }
            reference += "| Column | Definition |\n|---|---|\n";
            reference.extend(table.columns.iter().map(|column| format!("| `{}` | {} |\n", column.name, column.about)));
            reference.extend(table.settings.iter().map(|it| format!("\n`--set {}`: {}.\n", it.usage(), it.about)));
        }
        let path = repository().join(match topic_of(tables[0]) {
            "run" => "docs/tables.md".to_owned(),
            topic => format!("docs/tables/{topic}.md"),
        });
        let page = std::fs::read_to_string(&path).unwrap();
        let (prose, generated) = page.split_once(MARK).unwrap();
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, format!("{prose}{MARK}{reference}")).unwrap();
        } else {
            assert_eq!(generated, reference, "run the tests with UPDATE_DOCS=1");
        }
    }
}
