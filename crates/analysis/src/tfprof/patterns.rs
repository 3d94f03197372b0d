//! Lists of patterns, of which one must match a whole name.

use regex::Regex;

use crate::{Error, Options, Setting};

const ANYTHING: &str = ".*";

#[derive(Clone, Debug)]
pub enum Patterns {
    /// Matches even what has no name to match, such as a node without types.
    Anything,
    OneOf(Vec<Regex>),
}

impl Patterns {
    pub const NOTHING: Self = Self::OneOf(Vec::new());

    pub fn new(options: &Options, setting: Setting, default: Self) -> Result<Self, Error> {
        let Some(patterns) = list(options, setting) else { return Ok(default) };
        if patterns == [ANYTHING] {
            return Ok(Self::Anything);
        }
        let compile = |pattern: &str| {
            // Alone first, or `a)(b` would pass within the brackets.
            Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$"))).map_err(|error| {
                let error = error.to_string();
                let fault = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Error::Request(format!("option `{}` has a bad pattern, `{pattern}`: {fault}", setting.name))
            })
        };
        patterns.into_iter().map(compile).collect::<Result<_, _>>().map(Self::OneOf)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.matches_any([name])
    }

    pub fn matches_any(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        match self {
            Self::Anything => true,
            Self::OneOf(all) => names.into_iter().any(|name| all.iter().any(|one| one.is_match(name.as_ref()))),
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::OneOf(all) if all.is_empty())
    }
}

/// The entries of all of a setting's values; absent if it is not set.
pub fn list(options: &Options, setting: Setting) -> Option<Vec<&str>> {
    options.text(setting)?;
    Some(options.texts(setting).flat_map(entries).collect())
}

/// Splits at the commas that are no part of a pattern: those that are neither escaped nor in brackets.
fn entries(text: &str) -> impl Iterator<Item = &str> {
    let (mut open, mut is_escaped, mut is_in_class) = (0_usize, false, false);
    let parts = text.split(move |c| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '[' | ']' => is_in_class = c == '[',
            _ if is_in_class => {}
            '(' | '{' => open += 1,
            ')' | '}' => open = open.saturating_sub(1),
            _ => return c == ',' && open == 0,
        }
        false
    });
    parts.map(str::trim).filter(|entry| !entry.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commas_between_patterns_split() {
        let split: Vec<_> = entries(r"a{1,2}, [,(]b,(c,d),e\,f,,\(g,h").collect();
        assert_eq!(split, ["a{1,2}", "[,(]b", "(c,d)", r"e\,f", r"\(g", "h"]);
    }
}
