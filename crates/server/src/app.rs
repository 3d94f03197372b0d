//! The three files of the web app.

use std::borrow::Cow;
use std::io;
use std::path::Path;

/// Names a folder to take the app from instead, for work on it without building this crate again.
const OVERRIDE: &str = "STEPLENS_WEB_DIR";

#[derive(Clone, Debug)]
pub struct App {
    pub page: Cow<'static, str>,
    pub script: Cow<'static, str>,
    pub styles: Cow<'static, str>,
}

impl App {
    pub fn load() -> io::Result<Self> {
        macro_rules! file {
            ($name:literal) => {
                match std::env::var_os(OVERRIDE) {
                    Some(folder) => Cow::Owned(read(Path::new(&folder), $name)?),
                    None => Cow::Borrowed(include_str!(concat!(env!("OUT_DIR"), "/web/dist/", $name))),
                }
            };
        }
        let app = Self { page: file!("index.html"), script: file!("app.js"), styles: file!("app.css") };
        if app.script.is_empty() {
            return Err(io::Error::other(
                "this build has no viewer, since Node.js was missing; install it and build again",
            ));
        }
        Ok(app)
    }
}

fn read(folder: &Path, name: &str) -> io::Result<String> {
    std::fs::read_to_string(folder.join(name)).map_err(|error| io::Error::other(format!("{OVERRIDE}: {name}: {error}")))
}
