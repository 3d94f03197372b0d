//! `steplens record`, `pause` and `resume`.

use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use steplens_model::words::{counted, readable_time};
use steplens_record::{Error, Message, Options, Outcome, Request, Target, ask, end_like};
use steplens_store::{Fault, Staged, is_url};

use crate::args::{RecordArguments, RecordingArguments};
use crate::failure::Failure;
use crate::terminal;

pub fn record(arguments: RecordArguments) -> ExitCode {
    let url = arguments.output.as_deref().filter(|path| is_url(path));
    let staged = match url.map(|url| stage(url, arguments.force)).transpose() {
        Ok(staged) => staged,
        Err(failure) => return failure.announce(),
    };
    let options = Options {
        target: arguments.pid.map_or(Target::Command(arguments.command), Target::Pid),
        output: staged.as_ref().map(|staged| staged.path.clone()).or(arguments.output),
        force: arguments.force,
        memory: arguments.memory,
        nvtx: !arguments.no_nvtx,
        cuda: arguments.cuda,
        nvml: !arguments.no_nvml,
        neuron: (arguments.neuron || arguments.no_neuron).then_some(arguments.neuron),
        rate_hz: arguments.rate,
        delay: arguments.delay.unwrap_or_default(),
        duration: arguments.duration,
        paused: arguments.paused,
        include: arguments.include,
        exclude: arguments.exclude,
        perf: !arguments.no_perf,
    };
    // These lines fall among the job's own, so they say whose they are.
    let tell = |message: Message<'_>| match message {
        Message::Warning(text) => terminal::warning(&format!("steplens: {text}")),
        Message::Note(text) => terminal::note(&format!("steplens: {text}")),
    };
    match steplens_record::record(&options, &tell) {
        Ok(mut outcome) => {
            if let Some(staged) = staged.filter(|_| outcome.path.is_some()) {
                deliver(&staged, &mut outcome);
            }
            summary(&outcome).inspect(|summary| terminal::note(summary));
            outcome.status.map_or(ExitCode::from(u8::from(!outcome.is_whole)), end_like)
        }
        Err(error) => {
            terminal::error(&error.to_string());
            // As a shell would end without us.
            ExitCode::from(match error {
                Error::Command(_, error) if error.kind() == ErrorKind::NotFound => 127,
                Error::Command(..) => 126,
                _ => 1,
            })
        }
    }
}

/// The recording is a local file until the job ends. What would keep it from its store is found out before the job starts.
fn stage(url: &Path, force: bool) -> Result<Staged, Failure> {
    let staged = Staged::of(url)?;
    staged.check()?;
    match (!force).then(|| steplens_store::find(url)) {
        Some(Ok(object)) => return Err(Failure::input(Error::Exists(object.url))),
        // One may have the right to write and none to read.
        Some(Err(error)) if !matches!(error.fault, Fault::Missing(_) | Fault::Denied(_)) => return Err(error.into()),
        _ => {}
    }
    // The recorder must begin with a single thread.
    steplens_store::disconnect();
    Ok(staged)
}

fn deliver(staged: &Staged, outcome: &mut Outcome) {
    match staged.finish() {
        Ok(()) => outcome.path = Some(staged.url()),
        Err(error) => {
            let (path, url) = (staged.path.display(), staged.url());
            terminal::error(&format!("{error}. The recording is kept; next: steplens upload {path} {}", url.display()));
            outcome.is_whole = false;
        }
    }
}

fn summary(Outcome { path, is_whole, progress, .. }: &Outcome) -> Option<String> {
    let path = path.as_ref().filter(|_| *is_whole)?.display();
    let lost =
        [(progress.torn, "torn stack"), (progress.late, "late tick"), (progress.lost_allocations, "lost allocation")];
    let lost = lost.iter().filter(|(count, _)| *count > 0).map(|&(count, what)| format!(", {}", counted(count, what)));
    Some(format!(
        "steplens recorded {} ({}{}) with {:.1}% of a core; next: steplens report {path}",
        readable_time(i128::from(progress.time_ns) * 1000),
        counted(progress.samples, "sample"),
        lost.collect::<String>(),
        progress.cpu_ns as f64 * 100.0 / progress.time_ns.max(1) as f64,
    ))
}

pub fn set_paused(arguments: &RecordingArguments, is_paused: bool) -> Result<(), Failure> {
    let (request, verb) = if is_paused { (Request::Pause, "pause") } else { (Request::Resume, "resume") };
    let staged = is_url(&arguments.recording).then(|| Staged::of(&arguments.recording)).transpose()?;
    ask(staged.as_ref().map_or(&arguments.recording, |staged| &staged.path), request)
        .map_err(|error| Failure::input(format!("cannot {verb} {}: {error}", arguments.recording.display())))
}
