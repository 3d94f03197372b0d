//! What the targets share: each reads its input as the commands do, and analyses whatever opens.

mod analyse;
pub mod mutate;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use flate2::write::GzEncoder;
use flate2::{Compression, Crc};
pub use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use steplens_formats::rapids::UnreadStreams;
use steplens_formats::{ReadOptions, detect_format, open_runs};
pub use steplens_model::Format;
use tempfile::TempDir;

/// Declares a target by its formats and its function in [`mutate`].
#[macro_export]
macro_rules! target {
    ($($format:ident)|+, $mutator:ident) => {
        use $crate::Corpus;

        $crate::fuzz_target!(|input: &[u8]| -> Corpus { $crate::exercise(input, &[$($crate::Format::$format),+]) });

        $crate::fuzz_mutator!(|buffer: &mut [u8], len: usize, most: usize, seed: u32| {
            $crate::mutate::in_place($crate::mutate::$mutator, buffer, len, most, seed)
        });
    };
}

/// The analyses take far longer than the parsers, which would otherwise see few inputs.
const READ_PER_ANALYSED: u32 = 3;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    // On the fuzzer's own thread, runs are repeatable and wait for no other.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("a new pool");
    TempDir::new().expect("a temporary folder")
});

/// Reads and analyses `input`. Its length chooses the wrapping, the blocks and the analyses, so that a fault's input
/// is a plain file, and most mutations keep those choices.
///
/// An input of another format is rejected, so that all targets can start from one folder of seeds.
pub fn exercise(input: &[u8], formats: &[Format]) -> Corpus {
    let head = &input[..input.len().min(4096)];
    let Some(format) = detect_format(head, Path::new("input"), true).ok().filter(|it| formats.contains(it)) else {
        return Corpus::Reject;
    };
    let paths = [write(input)];
    let block_bytes = if input.len().is_multiple_of(3) { 200 } else { 64 << 10 };
    let options = ReadOptions { arguments: true, block_bytes, ..ReadOptions::default() };
    let Ok(runs) = open_runs(&paths, &options) else { return Corpus::Keep };

    // By content, so that it is the same for an input each time and changes with each mutation.
    let mut checksum = Crc::new();
    checksum.update(input);
    if !checksum.sum().is_multiple_of(READ_PER_ANALYSED) {
        return Corpus::Keep;
    }
    analyse::run(&runs[0], input.len());
    if format == Format::Rapids {
        let unread = Arc::new(UnreadStreams::default());
        let options = ReadOptions { unread_streams: Some(Arc::clone(&unread)), ..options };
        let runs = open_runs(&paths, &options).expect("it has opened before");
        analyse::streams(&runs[0], &unread, &options, input.len());
    }
    Corpus::Keep
}

fn write(input: &[u8]) -> PathBuf {
    let path = FOLDER.path().join("input");
    let written = if input.len().is_multiple_of(7) {
        let mut packed = GzEncoder::new(Vec::new(), Compression::none());
        packed.write_all(input).and_then(|()| std::fs::write(&path, packed.finish()?))
    } else {
        std::fs::write(&path, input)
    };
    written.expect("room in the temporary folder");
    path
}
