//! The files of a profile: their text, their functions, and the figures of their lines.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;
use steplens_model::code::is_library;
use steplens_model::profile::{Code, Function, FunctionId, LineTotal, Totals};

use super::fields::{amount, line_number, list, memory_points, unescaped};
use super::measures::{Scale, is_active};
use crate::limits::MAX_BLANK_LINES;

const MODULE: &str = "<module>";

#[derive(Default)]
pub struct Files {
    pub code: Code,
    pub totals: Totals,
    /// The entries that were read, and those that are no lines or repeat one.
    pub entries: u64,
    pub dropped: u64,
    /// How many lines of text the profile has left out.
    pub blank_lines: u64,
    /// For each file, the function that each line is in.
    functions: HashMap<Arc<str>, HashMap<u32, FunctionId>>,
    /// The functions of the files whose lines do not tell theirs, by file, name and first line.
    listed: BTreeMap<(Arc<str>, Arc<str>, u32), FunctionId>,
}

impl Files {
    pub fn add(&mut self, path: &str, file: &Value, scale: &Scale) {
        let (path, entries) = (Arc::<str>::from(path), self.by_number(list(&file["lines"])));
        self.add_text(&path, &entries);
        let listed = || list(&file["functions"]).iter().filter_map(|it| Some((line_number(&it["lineno"])?, it)));
        let names: HashMap<u32, &str> = listed().filter_map(|(line, it)| Some((line, it["line"].as_str()?))).collect();
        let name_at = |line| entries.get(&line).and_then(|it| defined_name(it["line"].as_str()?));
        let mut function = |name: &str, first_line| {
            self.code.function(Function { file: Arc::clone(&path), name: name.into(), first_line, is_user: true })
        };

        // Scalene's own sums lack the module, awaits, leaks and Neuron, and lose some of a loop's time. So they are used
        // only where the lines do not tell their functions.
        let has_ranges = entries.values().any(|entry| amount(&entry["start_function_line"]).is_some());
        for (line, entry) in listed().filter(|_| !has_ranges) {
            let name = names.get(&line).copied().unwrap_or_default();
            let function = function(name, line);
            self.listed.insert((Arc::clone(&path), name.into(), line), function);
            self.totals.functions.push((function, scale.measures(entry, &Value::Null)));
        }

        let (mut by_start, mut by_line) = (HashMap::default(), HashMap::default());
        for (&line, entry) in &entries {
            let start = line_number(&entry["start_function_line"]);
            let function = *by_start.entry(start).or_insert_with(|| match start {
                Some(start) => function(name_at(start).or(names.get(&start).copied()).unwrap_or_default(), start),
                None if has_ranges => function(MODULE, 1),
                None => function("", 0),
            });
            by_line.insert(line, function);
            let measures = scale.measures(entry, &file["leaks"][line.to_string()]);
            if is_active(&measures) {
                let memory = memory_points(&entry["memory_samples"]);
                self.totals.lines.push(LineTotal { function, line, measures, memory });
            }
        }
        self.functions.insert(path, by_line);
    }

    /// The function of a stack's frame. It is that of its line, unless it is a lambda or the like within that.
    pub fn function_at(&mut self, path: &str, line: u32, name: &str) -> FunctionId {
        let (file, name) = (self.functions.get(path), name.rsplit('.').next().unwrap_or(name));
        let known = file.and_then(|lines| lines.get(&line)).copied().filter(|&known| *self.code[known].name == *name);
        let is_user = file.is_some() || !is_library(path);
        let place = |line| (path.into(), name.into(), line);
        let nearest_above = || Some(*self.listed.range(place(0)..=place(line)).next_back()?.1);
        known.or_else(nearest_above).unwrap_or_else(|| {
            self.code.function(Function { file: path.into(), name: name.into(), first_line: 0, is_user })
        })
    }

    fn by_number<'a>(&mut self, entries: &'a [Value]) -> BTreeMap<u32, &'a Value> {
        let numbered: BTreeMap<_, _> =
            entries.iter().filter_map(|entry| Some((line_number(&entry["lineno"])?, entry))).collect();
        self.entries += numbered.len() as u64;
        self.dropped += (entries.len() - numbered.len()) as u64;
        numbered
    }

    /// Lines that the profile lacks are blank, so that the others keep their numbers.
    fn add_text(&mut self, path: &str, entries: &BTreeMap<u32, &Value>) {
        let lines: Vec<_> = entries.iter().filter_map(|(&line, entry)| Some((line, entry["line"].as_str()?))).collect();
        let Some(&(last, _)) = lines.last() else { return };
        self.blank_lines += u64::from(last) - lines.len() as u64;
        if self.blank_lines > MAX_BLANK_LINES {
            return;
        }
        let (mut text, mut written) = (String::new(), 0);
        for (line, code) in lines {
            text.extend((written + 1..line).map(|_| '\n'));
            text += &unescaped(code.trim_end_matches(['\r', '\n'])).replace(['\r', '\n'], " ");
            text.push('\n');
            written = line;
        }
        self.code.add_source(path.to_owned(), text);
    }
}

/// The name in `def name(`.
fn defined_name(line: &str) -> Option<&str> {
    let mut words = line.split([' ', '\t', '(', '[']).filter(|word| !word.is_empty() && *word != "async");
    (words.next()? == "def").then(|| words.next())?
}
