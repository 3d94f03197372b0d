//! Takes credentials out of text that is not ours, such as a job's command line or a library's error.

use crate::address::is_setting;

const HIDDEN: &str = "***";
const SECRET_NAMES: [&str; 4] = ["KEY", "SECRET", "TOKEN", "PASSWORD"];
/// A shorter value is no credential, and would match by chance.
const SHORTEST: usize = 8;

/// `text` without the queries and passwords of its URLs, and without the clouds' credentials from the environment.
pub fn without_credentials(text: &str) -> String {
    let mut text: String = text.split_inclusive(char::is_whitespace).map(hide_in_url).collect();
    for (_, value) in variables().filter(|(_, value)| value.len() >= SHORTEST) {
        text = text.replace(&value, HIDDEN);
    }
    text
}

/// The clouds' variables that hold a credential itself, and not the name of its file.
pub fn variables() -> impl Iterator<Item = (String, String)> {
    let is_secret = |name: &str| {
        is_setting(name) && SECRET_NAMES.iter().any(|word| name.contains(word)) && !name.ends_with("_FILE")
    };
    let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    all.filter(move |(name, _)| is_secret(name))
}

fn hide_in_url(word: &str) -> String {
    let (url, space) = word.split_at(word.trim_end().len());
    let Some((before, rest)) = url.split_once("://") else { return word.to_owned() };
    let (rest, query) = match rest.split_once('?') {
        Some((rest, query)) if query.contains('=') => (rest, format!("?{HIDDEN}")),
        _ => (rest, String::new()),
    };
    match rest.split_once('@') {
        Some((user, rest)) if user.split('/').next().is_some_and(|name| name.contains(':')) => {
            format!("{before}://{HIDDEN}@{rest}{query}{space}")
        }
        _ => format!("{before}://{rest}{query}{space}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_queries_and_passwords() {
        assert_eq!(
            without_credentials("train.py --data=https://host/a?sig=1&se=2\t--out s3://ID:a/b@logs/x why? me@host:8"),
            "train.py --data=https://host/a?***\t--out s3://***@logs/x why? me@host:8"
        );
    }
}
