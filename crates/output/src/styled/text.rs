//! Fits text into a width.

use anstyle::Style;
use steplens_model::words::printable;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` within `width` cells. The middle goes, since names differ at either end.
pub fn elide(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let room = width.saturating_sub(1);
    // The end of a path says more than its start.
    let tail_room = if text.contains('/') { room * 3 / 4 } else { room / 4 };
    let (head, tail) = (take(text.chars(), room - tail_room), take(text.chars().rev(), tail_room));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// The start of `text` within `width` cells.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    take(text.chars(), width.saturating_sub(1)).into_iter().chain(['…']).collect()
}

fn take(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
    chars.take_while(|c| room.checked_sub(c.width().unwrap_or(0)).inspect(|&left| room = left).is_some()).collect()
}

/// The words of `text` in lines of at most `width` cells.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= width => *line = format!("{line} {word}"),
            _ => lines.push(elide(word, width)),
        }
    }
    lines
}

/// `text` from a trace, made safe and wrapped, with a line break after each line.
pub fn paragraph(style: Style, text: &str, width: usize) -> String {
    wrap(&printable(text), width).iter().map(|line| format!("{style}{line}{style:#}\n")).collect()
}
