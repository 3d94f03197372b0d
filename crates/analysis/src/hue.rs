//! Which of a few colours a span gets, so that one name looks the same on every page and in every run.

use steplens_model::profile::State;
use steplens_model::{Catalog, Kind, Label};

use crate::Rules;
use crate::rules::Class;

const BY_NAME: u32 = 8;
const COMMUNICATION: u8 = 8;
const COPY: u8 = 9;
pub const STEP: u8 = 10;
const INSTANT: u8 = 11;

pub fn of_label(label: &Label, catalog: &Catalog, rules: &Rules) -> u8 {
    match (label.kind, rules.classify(label, catalog)) {
        (Kind::Step, _) => STEP,
        (Kind::Sample, _) if label.stack.is_none() => of_state(&catalog[label.name]),
        (Kind::Instant | Kind::Memory, _) => INSTANT,
        (_, Some(Class::Communication)) => COMMUNICATION,
        (_, Some(Class::Copy)) => COPY,
        _ => of_name(&catalog[label.name]),
    }
}

/// The colours that the viewer's bars give these states.
fn of_state(name: &str) -> u8 {
    match State::ALL.into_iter().find(|state| state.name() == name) {
        Some(State::Python) => COMMUNICATION,
        Some(State::Native) => 1,
        Some(State::System) => COPY,
        Some(State::Blocked) => STEP,
        Some(State::Gil) => 2,
        Some(State::Runnable) => 4,
        None => of_name(name),
    }
}

/// Digits are left out, so that `layer_1` and `layer_2` look alike.
pub fn of_name(name: &str) -> u8 {
    let letters = name.bytes().filter(|byte| !byte.is_ascii_digit());
    let hash = letters.fold(0_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    ((hash >> 13) % BY_NAME) as u8
}
