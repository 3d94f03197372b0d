//! Recordings that are built sample by sample, so that every answer is known.

mod damage;
mod device;
mod diff;
mod findings;
mod joined;
mod leaks;
mod tables;
mod views;

use serde_json::Value;

use crate::support::Folder;
use crate::support::viewer::fields;

/// Each finding of the report as a list of its values for `keys`.
fn findings(folder: &Folder, keys: &str) -> Value {
    fields(&folder.json("report .")["findings"], keys)
}
