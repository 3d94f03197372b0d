//! Reads the SQLite exports of NVIDIA Nsight Systems.
//!
//! An export has only the tables that got rows, and its columns differ by version, so nothing is required of it but
//! the start of a span.

mod arguments;
mod collect;
mod counters;
mod database;
mod nvtx;
mod ranks;
mod tables;
mod target;

use std::path::Path;
use std::sync::{Arc, Mutex};

use steplens_model::words::counted;
use steplens_model::{ArgumentSource, Diagnostics, Framework, PS_PER_NS, Run, WidePs};

use self::arguments::RowArguments;
use self::collect::Collected;
use self::counters::Counters;
use self::database::Database;
use self::tables::TABLES;
use self::target::Target;
use crate::input::{self, Seekable, Stream};
use crate::read::Decoded;
use crate::{Cause, ReadOptions, finish};

/// Whether `head` begins an SQLite database. Only its tables tell whose it is.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
}

/// What to do with Nsight's own files, which are in no published format.
pub fn refusal(head: &[u8], path: &Path) -> Option<Cause> {
    if head.starts_with(b"NVIDIA Tegra Profiler Report") {
        return Some(Cause::NsightReport { file: quoted(path) });
    }
    head.starts_with(b"U3w[END]NVIDIA Nsight Systems Stream").then_some(Cause::NotATrace(
        "it is a raw stream of Nsight Systems; make a report of it with `QdstrmImporter`, and export that with \
         `nsys export --type sqlite`",
    ))
}

/// `path` as one word for a shell.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+:@".contains(c));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

pub fn read_seekable(path: &Path, file: &Seekable, options: &ReadOptions) -> Result<Decoded, Cause> {
    let mut head = Vec::new();
    file.read(0..100, &mut head)?;
    let database = match input::local_path(path) {
        Some(local) => Database::open(&local, &head).inspect(|_| file.advance(file.len() as usize)),
        None => Database::copy(&head, file.blocks(options.block_bytes)),
    };
    read(database?, options)
}

pub fn read_stream(stream: &mut Stream, options: &ReadOptions) -> Result<Decoded, Cause> {
    let head = stream.head().to_vec();
    read(Database::copy(&head, |block| stream.read(options.block_bytes, block))?, options)
}

fn read(mut database: Database, options: &ReadOptions) -> Result<Decoded, Cause> {
    let marks = TABLES.iter().map(|&(table, _)| table).chain(["TARGET_INFO_SESSION_START_TIME", "ANALYSIS_DETAILS"]);
    if !{ marks }.any(|table| database.has(table)) {
        return Err(Cause::NotATrace(match database.is_cut {
            true => "it is an SQLite database that is cut short, with none of Nsight Systems' tables left",
            false => "it is an SQLite database without the tables of an Nsight Systems export",
        }));
    }
    database.load_strings();
    let (mut target, mut collected) = (Target::of(&mut database), Collected::of(&mut database));
    let counters = Counters::of(&mut database, &mut collected);
    let mut diagnostics = describe_damage(&database, &collected);
    if collected.records == 0 && !diagnostics.warnings.is_empty() {
        return Err(Cause::Unusable(diagnostics.warnings.join("; ")));
    }
    target::recorded_faults(&mut database, &mut diagnostics);

    let (clock_zero, base) = (collected.time(0), WidePs::from(collected.base_ns) * WidePs::from(PS_PER_NS));
    let session = WidePs::from(target.start_ns.unwrap_or(0)) * WidePs::from(PS_PER_NS);
    let Collected { mut catalog, mut processes, thread_names, records, is_pytorch, .. } = collected;
    target.thread_names.extend(thread_names);
    nvtx::mark_steps(&mut processes, &mut catalog);
    processes.values_mut().for_each(|lanes| nvtx::set_overlaps_aside(lanes, &catalog));
    let mut traces = ranks::lay_out(processes, &target, counters, &mut diagnostics);

    let arguments = options.arguments.then(|| {
        let names = arguments::names(&mut database);
        Arc::new(RowArguments { database: Mutex::new(database), names }) as Arc<dyn ArgumentSource>
    });
    let catalog = Arc::new(catalog);
    for trace in &mut traces {
        trace.origin = if Run::is_since_epoch(base) { base } else { session + base };
        (trace.catalog, trace.arguments) = (Arc::clone(&catalog), arguments.clone());
        let launches = finish::settle(trace, clock_zero, &mut diagnostics);
        finish::steps::find(trace, &launches, true);
    }
    let framework = is_pytorch.then_some(Framework::PyTorch);
    Ok(Decoded { traces, framework, host: target.host, world_size: None, records, diagnostics })
}

fn describe_damage(database: &Database, collected: &Collected) -> Diagnostics {
    let (mut warnings, mut notes) = (Vec::new(), Vec::new());
    let fault = if database.is_cut { "cut short" } else { "damaged" };
    match &database.damaged[..] {
        [] => warnings.extend(database.is_cut.then(|| "the file is cut short".to_owned())),
        tables => warnings.push(format!("the file is {fault}, and rows are lost of {}", tables.join(", "))),
    }
    if collected.timeless > 0 {
        warnings.push(format!("dropped {} with no start", counted(collected.timeless, "row")));
    }
    if collected.graphs > 0 {
        notes.push(format!(
            "CUDA graphs were traced as wholes, so each of {} counts as one kernel; \
             `nsys profile --cuda-graph-trace=node` records their kernels",
            counted(collected.graphs, "run")
        ));
    }
    let dropped = collected.timeless + database.damaged.len() as u64;
    Diagnostics { repaired: database.is_cut.into(), dropped, warnings, notes, ..Diagnostics::default() }
}
