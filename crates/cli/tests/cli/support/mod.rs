//! Runs the binary on files in a scratch folder.

pub mod events;
pub mod recording;
pub mod space;
pub mod viewer;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with one file, called `trace`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::new().with("trace", bytes)
    }

    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), &bytes).unwrap();
        keep_as_seed(bytes.as_ref());
        self
    }

    /// Adds a file of the repository.
    pub fn with_copy(self, name: &str, source: &str) -> Self {
        self.with(name, std::fs::read(repository().join(source)).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_steplens"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        for variable in ["COLUMNS", "NO_COLOR", "CLICOLOR_FORCE", "STEPLENS_RULES"] {
            command.env_remove(variable);
        }
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        outcome(&mut self.command(line))
    }

    pub fn run_with_input(&self, line: &str, input: &[u8]) -> Outcome {
        let mut child =
            self.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        child.wait_with_output().unwrap().into()
    }

    pub fn json(&self, line: &str) -> Value {
        let outcome = self.run(&format!("{line} --format json"));
        assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
        serde_json::from_str(&outcome.stdout).unwrap()
    }

    /// The rows of `show <what> .`, each as a list of its values in `columns`.
    pub fn show(&self, what: &str, columns: &str) -> Value {
        pick(&self.json(&format!("show {what} .")), columns)
    }

    pub fn warnings(&self) -> Vec<String> {
        serde_json::from_value(self.json("report .")["warnings"].clone()).unwrap()
    }

    /// Asserts that there is one warning, with `words` in it.
    #[track_caller]
    pub fn warns(&self, words: &str) {
        let warnings = self.warnings();
        assert!(warnings.len() == 1 && warnings[0].contains(words), "want one warning with `{words}`: {warnings:?}");
    }

    #[track_caller]
    pub fn is_quiet(&self) {
        assert_eq!(self.warnings(), [""; 0]);
    }
}

/// `fuzz/run` starts from the inputs of these tests.
fn keep_as_seed(bytes: &[u8]) {
    if let Some(folder) = std::env::var_os("STEPLENS_FUZZ_SEEDS").filter(|_| bytes.len() <= 64 << 10) {
        let name = BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes);
        std::fs::write(Path::new(&folder).join(format!("{name:016x}")), bytes).unwrap();
    }
}

pub fn pick(table: &Value, columns: &str) -> Value {
    let row = |row: &Value| columns.split(' ').map(|column| row.get(column).unwrap().clone()).collect::<Value>();
    table["rows"].as_array().unwrap().iter().map(row).collect()
}

pub fn outcome(command: &mut Command) -> Outcome {
    command.output().unwrap().into()
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let outcome = Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert!(!outcome.stderr.contains("panicked"), "{}", outcome.stderr);
        outcome
    }
}

impl Outcome {
    #[track_caller]
    pub fn fails(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.stderr.contains(words),
            "want exit {status} and `{words}`, got {}: {}",
            self.status,
            self.stderr
        );
        assert_eq!(self.stdout, "");
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}
