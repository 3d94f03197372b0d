//! TFProf's profile contexts: TensorFlow's own, and built ones with known answers.

mod advisor;
pub mod build;
mod contexts;
mod damage;
mod model;
mod views;

use crate::support::Folder;

/// A folder with one of the contexts that TensorFlow wrote.
fn recorded(name: &str) -> Folder {
    Folder::new().with_copy("context", &format!("tests/fixtures/tfprof/{name}/profile_4.gz"))
}
