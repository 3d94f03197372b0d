//! Takes credentials off the URLs on the command line before it is parsed, so that no message can quote one.

use std::ffi::OsString;
use std::path::Path;

use steplens_store::{is_url, public};

/// The words of the command line. Those of a job that is to be recorded are its own, and stay as they are.
pub fn command_line() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if words.get(1).is_none_or(|command| command != "record") {
        words.iter_mut().for_each(take_credentials);
    }
    words
}

fn take_credentials(word: &mut OsString) {
    let Some(text) = word.to_str() else { return };
    let start = if text.starts_with("--") { text.find('=').map_or(0, |at| at + 1) } else { 0 };
    let (flag, value) = text.split_at(start);
    // Other URLs, such as the prefix of links, may need their queries. As paths they are refused without them.
    if is_url(Path::new(value)) && !value.starts_with("http") {
        *word = format!("{flag}{}", public(Path::new(value)).display()).into();
    }
}
