//! Starts the job and the recording, and waits for whatever comes next.

use std::io::ErrorKind;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::Signal;

use crate::clock::Clock;
use crate::control::Listener;
use crate::device::Devices;
use crate::job::{Job, Signals};
use crate::journal::{Journal, Output, UserCode};
use crate::memory::Probe;
use crate::options::{Error, Message, Options, Outcome, Target};
use crate::sampler::{Sampler, program_name, refusal};
use crate::session::Session;
use crate::system::procfs::{self, Stat};

/// What is being recorded.
enum Subject {
    Started(Job),
    Joined { pid: u32, is_interrupted: bool },
}

/// Records until the job or the time is over. A command is always waited for.
///
/// This takes over the process's signals, standard input and standard output, and must be called before any thread
/// is started.
pub fn record(options: &Options, tell: &dyn Fn(Message<'_>)) -> Result<Outcome, Error> {
    let (command, pid) = match &options.target {
        Target::Command(words) => (words.iter().map(|word| word.to_string_lossy().into_owned()).collect(), None),
        Target::Pid(pid) => (procfs::strings(*pid, "cmdline"), Some(*pid)),
    };
    if let Some(reason) = pid.and_then(refusal) {
        return Err(Error::Attach(reason));
    }
    let signals = Signals::block()?;
    let stem = Some(program_name(&command).trim_end_matches(".py")).filter(|stem| !stem.is_empty());
    let output = match Output::create(options.output.as_deref(), options.force, stem.unwrap_or("job")) {
        Err(Error::Output(path, error))
            if pid.is_none() && matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =>
        {
            tell(Message::Warning(&format!("{}; the job runs without a recording", Error::Output(path, error))));
            None
        }
        output => Some(output?),
    };
    let mut journal = Journal::new(Clock::start(), UserCode::new(&options.include, &options.exclude, pid), tell);
    let (mut probe, mut devices) = (None, Devices::default());
    let equip = |command: &mut Command| {
        if options.memory && output.is_some() {
            let prepared = Probe::prepare(command, options.starts_paused());
            probe = prepared.map_err(|reason| journal.warn(format!("memory is not recorded: {reason}"))).ok();
        }
        if output.is_some() {
            devices.prepare(command, options, &mut journal);
        }
    };
    let mut subject = match Subject::start(&options.target, &signals, equip) {
        Ok(subject) => subject,
        Err(error) => {
            output.into_iter().for_each(Output::discard);
            return Err(error);
        }
    };
    prepare_to_sample();

    let mut outcome = Outcome { path: None, is_whole: false, progress: Default::default(), status: None };
    if let Some(output) = output {
        let path = outcome.path.insert(output.path.clone());
        let listener = Listener::bind(path).ok();
        if pid.is_some() && options.duration.is_none() {
            tell(Message::Note(&format!("recording into {}; Ctrl-C ends the recording, not the job", path.display())));
        }
        let sampler = Sampler::new(pid.unwrap_or(std::process::id()), options.perf);
        devices.watch_gpus(options, &journal);
        devices.watch_neuron(options);
        let session = Session::new(options, command, sampler, probe, devices, journal, output);
        // Even a fault of ours must leave the job its parent, and the shell the job's status.
        match catch_unwind(AssertUnwindSafe(|| subject.follow(session, &signals, listener))) {
            Ok((progress, Ok(()))) => (outcome.progress, outcome.is_whole) = (progress, true),
            Ok((_, Err(error))) => tell(Message::Warning(&format!(
                "cannot write {}: {error}; the recording stops here, and the job is not affected",
                path.display()
            ))),
            Err(_) => tell(Message::Warning("the recorder failed; the job is not affected")),
        }
    }
    while matches!(&subject, Subject::Started(job) if job.status.is_none()) {
        subject.wait(&signals, None, None);
    }
    if let Subject::Started(job) = subject {
        outcome.status = job.status;
    }
    Ok(outcome)
}

/// Settings that the job must not inherit.
fn prepare_to_sample() {
    // Each thread of the job takes up to three files.
    let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
    crate::system::scheduling::wake_promptly();
}

impl Subject {
    fn start(target: &Target, signals: &Signals, equip: impl FnOnce(&mut Command)) -> Result<Self, Error> {
        match target {
            Target::Pid(pid) => Ok(Self::Joined { pid: *pid, is_interrupted: false }),
            Target::Command(words) => {
                let program = words.first().cloned().unwrap_or_default();
                let mut command = Command::new(&program);
                command.args(words.iter().skip(1));
                equip(&mut command);
                Job::start(&mut command, signals).map(Self::Started).map_err(|error| Error::Command(program, error))
            }
        }
    }

    fn follow(
        &mut self,
        mut session: Session<'_>,
        signals: &Signals,
        listener: Option<Listener>,
    ) -> (steplens_recording::Progress, std::io::Result<()>) {
        while !self.is_over() {
            if let Self::Started(job) = self {
                session.sampler.bystander = job.bystander();
            }
            if !session.work() {
                break;
            }
            if self.wait(signals, listener.as_ref(), Some(Duration::from_nanos(session.idle_time()))) {
                listener.iter().filter_map(Listener::take).for_each(|request| session.obey(request));
            }
        }
        let status = if let Self::Started(job) = self { job.status } else { None };
        session.finish(status.and_then(|status| status.code().or(status.signal().map(|signal| -signal))))
    }

    fn is_over(&self) -> bool {
        match self {
            Self::Started(job) => job.status.is_some(),
            Self::Joined { pid, is_interrupted } => *is_interrupted || Stat::of_living(*pid).is_none(),
        }
    }

    /// Handles the signals that come within `time`, and tells whether a request has come.
    fn wait(&mut self, signals: &Signals, listener: Option<&Listener>, time: Option<Duration>) -> bool {
        let inputs = [signals.as_fd()].into_iter().chain(listener.map(AsFd::as_fd));
        let mut inputs: Vec<PollFd> = inputs.map(|input| PollFd::new(input, PollFlags::POLLIN)).collect();
        if ppoll(&mut inputs, time.map(Into::into), None) == Ok(0) {
            return false;
        }
        while let Some((signal, is_from_process)) = signals.take() {
            match self {
                Self::Started(job) => job.handle(signal, is_from_process),
                Self::Joined { is_interrupted, .. } => *is_interrupted |= signal != Signal::SIGCHLD,
            }
        }
        inputs.get(1).and_then(PollFd::any) == Some(true)
    }
}
