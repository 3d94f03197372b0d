//! The parameters of a request, checked. An empty one counts as absent.

use std::collections::BTreeMap;
use std::str::FromStr;

use steplens_analysis::{Cancel, NumberSet, Selection};
use steplens_model::{PS_PER_US, WidePs};

use crate::refusal::Refusal;

#[derive(Debug)]
pub struct Params {
    pub values: BTreeMap<String, String>,
    /// Set when the client has gone.
    pub cancel: Cancel,
}

impl Params {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// `what` completes "must be".
    pub fn get<T: FromStr>(&self, key: &str, what: &str) -> Result<Option<T>, Refusal> {
        self.text(key).map(|text| text.parse().map_err(|_| wrong(key, what, text))).transpose()
    }

    pub fn number(&self, key: &str, range: std::ops::RangeInclusive<usize>) -> Result<Option<usize>, Refusal> {
        let what = format!("a whole number from {} to {}", range.start(), range.end());
        match self.get(key, &what)? {
            Some(number) if !range.contains(&number) => Err(wrong(key, &what, &number.to_string())),
            number => Ok(number),
        }
    }

    pub fn time(&self, key: &str) -> Result<Option<WidePs>, Refusal> {
        const WHAT: &str = "a time in microseconds";
        match self.get::<f64>(key, WHAT)? {
            Some(us) if us.abs() < 1e18 => Ok(Some((us * PS_PER_US as f64).round() as WidePs)),
            Some(us) => Err(wrong(key, WHAT, &format!("{us:e}"))),
            None => Ok(None),
        }
    }

    /// The value that goes with the word given for `key`; by default the first.
    pub fn choice<'a, T: Copy>(
        &self,
        key: &str,
        choices: impl IntoIterator<Item = (&'a str, T)>,
    ) -> Result<T, Refusal> {
        let choices = Vec::from_iter(choices);
        let word = self.text(key).unwrap_or(choices[0].0);
        let chosen = choices.iter().find(|(name, _)| *name == word).map(|&(_, value)| value);
        chosen.ok_or_else(|| wrong(key, &choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(" or "), word))
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text(key).into_iter().flat_map(|text| text.split(','))
    }

    /// A table's options: the flags in `set`, and each `set.KEY`.
    pub fn settings(&self) -> Vec<(String, String)> {
        let valued = self.values.keys().filter_map(|key| Some((key.strip_prefix("set.")?, self.text(key)?)));
        let all = self.list("set").map(|key| (key, "true")).chain(valued);
        all.map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    pub fn ids(&self, key: &str) -> Result<Vec<usize>, Refusal> {
        self.list(key).map(|id| id.parse().map_err(|_| wrong(key, "track ids", id))).collect()
    }

    pub fn numbers(&self, key: &str) -> Result<Option<NumberSet>, Refusal> {
        self.get(key, "numbers such as 3, 0,2 or 4-7")
    }

    pub fn selection(&self) -> Result<Selection, Refusal> {
        Ok(Selection {
            ranks: self.numbers("ranks")?,
            steps: self.numbers("steps")?,
            from: self.time("from")?,
            to: self.time("to")?,
        })
    }
}

pub fn required<T>(key: &str, value: Option<T>) -> Result<T, Refusal> {
    value.ok_or_else(|| Refusal::bad_request(format!("`{key}` is missing")))
}

fn wrong(key: &str, what: &str, found: &str) -> Refusal {
    Refusal::bad_request(format!("`{key}` must be {what}, not `{found}`"))
}
