//! What a user asks for, understood in the same way on the command line and in Python.

use std::path::Path;

use steplens_analysis::{Rules, Selection, Table};
use steplens_model::{Run, WidePs};

/// The most runs to name in one message.
const NAMED_RUNS: usize = 20;

/// The rules in the file at `path` and the built-in ones, or a sentence on what is wrong with the file.
pub fn read_rules(path: Option<&Path>) -> Result<Rules, String> {
    text_and_rules(path).map(|(_, rules)| rules)
}

/// The text of the user's rules, if they are sound.
pub fn rules_text(path: Option<&Path>) -> Result<String, String> {
    text_and_rules(path).map(|(text, _)| text)
}

fn text_and_rules(path: Option<&Path>) -> Result<(String, Rules), String> {
    let failed = |error: &dyn std::fmt::Display| {
        let (path, error) = (steplens_store::public(path.unwrap_or(Path::new("rules"))), error.to_string());
        format!("{}: {}", path.display(), error.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let own = path.map(steplens_store::read_text).transpose().map_err(|error| failed(&error))?.unwrap_or_default();
    let rules = Rules::new(&own).map_err(|error| failed(&error))?;
    Ok((own, rules))
}

/// The run called `name`, else the only one whose name ends in it, else the only one whose name has it.
pub fn position_of(name: &str, runs: &[Run]) -> Result<usize, String> {
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|run| Path::new(run) == Path::new(name), &|run| Path::new(run).ends_with(name), &|run| run.contains(name)];
    for test in tests {
        match (0..runs.len()).filter(|&position| test(&runs[position].name)).collect::<Vec<_>>()[..] {
            [] => {}
            [position] => return Ok(position),
            _ => return Err(format!("`{name}` fits more than one run; there are: {}", names(runs))),
        }
    }
    Err(format!("no run is called `{name}`; there are: {}", names(runs)))
}

/// The names of the first of `runs`, for a message.
pub fn names(runs: &[Run]) -> String {
    let mut names: Vec<_> = runs.iter().take(NAMED_RUNS).map(|run| run.name.clone()).collect();
    names.extend((runs.len() > NAMED_RUNS).then(|| format!("and {} older", runs.len() - NAMED_RUNS)));
    names.join(", ")
}

/// The note that goes with a table that has no rows.
pub fn why_empty(table: &Table, selection: &Selection) -> String {
    let or_narrowed = if *selection == Selection::default() { "" } else { "nothing falls in the selection, or " };
    format!("`{}` is empty: {or_narrowed}{}", table.name, table.when_empty)
}

/// A time such as `1.5s`. It is exact, so that a time copied from a table selects what it should.
pub fn time(text: &str) -> Result<WidePs, &'static str> {
    let parse = || {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let digits = match unit {
            "ns" => 3,
            "us" | "µs" => 6,
            "ms" => 9,
            "s" => 12,
            "" if number == "0" => 0,
            _ => return None,
        };
        let (whole, decimals) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
        let is_number = number.contains(|c: char| c.is_ascii_digit()) && whole.len() <= 18;
        format!("{whole}{decimals:0<digits$.digits$}").parse::<u128>().ok().filter(|_| is_number).map(|ps| ps as WidePs)
    };
    parse().ok_or("expected a number with a unit (ns, us, ms or s), such as 1.5s")
}
