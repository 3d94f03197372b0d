//! A table's own options: what it offers, and what was chosen.

use crate::{Error, Table};

/// The values that a [`Setting`] takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    /// `true` or `false`; off unless it is set.
    Flag,
    /// One of these words; the first unless it is set.
    Choice(&'static [&'static str]),
    /// A whole number that is not negative.
    Number,
    /// Any text.
    Text,
}

impl Takes {
    /// The name that scripts see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::Choice(_) => "choice",
            Self::Number => "number",
            Self::Text => "text",
        }
    }
}

/// An option of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// Its key.
    pub name: &'static str,
    /// Its values.
    pub takes: Takes,
    /// What it does.
    pub about: &'static str,
    /// Whether, once it is set, the run must have been read with its spans' arguments.
    pub needs_arguments: bool,
}

impl Setting {
    pub(crate) const fn new(name: &'static str, takes: Takes, about: &'static str) -> Self {
        Self { name, takes, about, needs_arguments: false }
    }

    /// How it is written after `--set`.
    pub fn usage(&self) -> String {
        match self.takes {
            Takes::Flag => format!("{}=true", self.name),
            Takes::Choice(words) => format!("{}={}", self.name, words.join("|")),
            Takes::Number => format!("{}=N", self.name),
            Takes::Text => format!("{}=TEXT", self.name),
        }
    }

    fn check(&self, value: &str) -> Result<(), Error> {
        let wanted = match self.takes {
            Takes::Flag if value != "true" && value != "false" => "`true` or `false`".to_owned(),
            Takes::Choice(words) if !words.contains(&value) => format!("one of {}", words.join(", ")),
            Takes::Number if value.parse::<u64>().is_err() => "a whole number".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::Request(format!("option `{}` is {wanted}, not `{value}`", self.name)))
    }
}

/// The options that were set for one table. Of several values for one key, the last holds, unless the
/// option is a list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    values: Vec<(&'static str, String)>,
    needs_arguments: bool,
}

impl Options {
    pub(crate) fn new(table: &Table, pairs: &[(String, String)]) -> Result<Self, Error> {
        let mut options = Self { values: Vec::new(), needs_arguments: table.needs_arguments };
        for (key, value) in pairs {
            let Some(setting) = table.settings.iter().find(|setting| setting.name == key) else {
                let known: Vec<_> = table.settings.iter().map(|setting| setting.name).collect();
                let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                return Err(Error::Request(format!("table `{}` has no option `{key}`; it has: {known}", table.name)));
            };
            setting.check(value)?;
            options.needs_arguments |= setting.needs_arguments && value != "false";
            options.values.push((setting.name, value.clone()));
        }
        Ok(options)
    }

    /// Whether the run must be read with its spans' arguments.
    pub fn needs_arguments(&self) -> bool {
        self.needs_arguments
    }

    pub(crate) fn text(&self, setting: Setting) -> Option<&str> {
        self.values.iter().rfind(|(key, _)| *key == setting.name).map(|(_, value)| value.as_str())
    }

    /// Every value of a setting that is a list.
    pub(crate) fn texts(&self, setting: Setting) -> impl Iterator<Item = &str> {
        self.values.iter().filter(move |(key, _)| *key == setting.name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn is_on(&self, setting: Setting) -> bool {
        self.text(setting) == Some("true")
    }

    pub(crate) fn number(&self, setting: Setting) -> Option<u64> {
        self.text(setting)?.parse().ok()
    }

    pub(crate) fn choice(&self, setting: Setting) -> &str {
        let first = if let Takes::Choice([first, ..]) = setting.takes { first } else { "" };
        self.text(setting).unwrap_or(first)
    }
}
