//! The names of CUDA's functions by CUPTI's callback id, so that reading needs no CUPTI.
//! `scripts/cupti-names` writes the two lists.

use std::sync::LazyLock;

use crate::ApiKind;

static DRIVER: LazyLock<Vec<&str>> = LazyLock::new(|| by_id(include_str!("driver.txt")));
static RUNTIME: LazyLock<Vec<&str>> = LazyLock::new(|| by_id(include_str!("runtime.txt")));

/// Lays out lines of an id and a name, in rising order. Ids without a line get an empty name.
fn by_id(list: &'static str) -> Vec<&'static str> {
    let mut names = Vec::new();
    for (id, name) in list.lines().filter_map(|line| line.split_once(' ')) {
        if let Ok(id) = id.parse() {
            names.resize(id, "");
            names.push(name);
        }
    }
    names
}

fn names(kind: ApiKind) -> &'static [&'static str] {
    match kind {
        ApiKind::DRIVER => &DRIVER,
        ApiKind::RUNTIME => &RUNTIME,
        _ => &[],
    }
}

/// CUPTI's name for a function, with its version suffix: `cudaLaunchKernel_v7000`.
pub fn callback_name(kind: ApiKind, cbid: u32) -> Option<&'static str> {
    names(kind).get(cbid as usize).copied().filter(|name| !name.is_empty())
}

/// The reverse of [`callback_name`], by searching.
pub fn callback_id(name: &str) -> Option<(ApiKind, u32)> {
    [ApiKind::RUNTIME, ApiKind::DRIVER].into_iter().find_map(|kind| {
        let id = names(kind).iter().position(|known| !name.is_empty() && *known == name)?;
        Some((kind, id as u32))
    })
}
