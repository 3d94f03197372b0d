//! What to capture, and the request that says so to a host.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::folder::{self, Folder};
use crate::proto::{AdvancedValue, ProfileOptions, ProfileRequest, Value};
use crate::{Address, Token};

/// The advanced option by which JAX's profiler limits the Pathways hosts that it traces. Its default is 1.
const PATHWAYS_HOSTS: &str = "pathways_max_num_hosts";
/// A bound that keeps every sum of times far from overflow.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// One capture.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The profiler servers.
    pub addresses: Vec<Address>,
    /// A folder or a store's URL. Files go to `plugins/profile/<capture id>` below it.
    pub logdir: PathBuf,
    /// For how long, and in how many parts.
    pub mode: Mode,
    /// The least time from reaching the hosts to their start.
    pub delay: Duration,
    /// What to record.
    pub levels: Levels,
    /// Passed on as the profiler's advanced configuration.
    pub settings: Vec<Setting>,
    /// For a Pathways controller, the most hosts to trace.
    pub pathways_hosts: Option<u32>,
    /// For a `pathwaysutils` server, and sent to no other.
    pub token: Option<Token>,
    /// How long a host may take to answer at first.
    pub connect_timeout: Duration,
    /// How long it may take to send its data, once it has recorded.
    pub timeout: Duration,
}

/// How a capture begins and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Records for this long.
    Timed(Duration),
    /// Records until it is ended, and takes a last snapshot then.
    Continuous {
        /// The time between snapshots.
        every: Option<Duration>,
        /// Ends it after this time.
        limit: Option<Duration>,
    },
    /// Starts continuous recording and leaves it running.
    Start,
    /// Fetches what was recorded since the start or the last snapshot.
    Snapshot,
    /// Takes a last snapshot and ends continuous recording.
    Stop,
}

/// How much each tracer records; 0 is nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Levels {
    /// Up to 3.
    pub host: u8,
    /// Up to 1.
    pub device: u8,
    /// Up to 1.
    pub python: u8,
    /// Whether the compiled programs come along.
    pub hlo: bool,
}

impl Levels {
    /// Without Python's tracer, which slows a job down.
    pub const USUAL: Self = Self { host: 2, device: 1, python: 0, hlo: true };
}

/// An advanced option, from `KEY=VALUE`. The value is a boolean or an integer if it reads as one and has no quotes.
#[derive(Clone, Debug)]
pub struct Setting(String, Value);

impl FromStr for Setting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, value) =
            text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
        let quoted = || value.strip_prefix('"')?.strip_suffix('"');
        let value = (value.to_ascii_lowercase().parse().map(Value::Flag).ok())
            .or_else(|| value.parse().map(Value::Number).ok())
            .unwrap_or_else(|| Value::Text(quoted().unwrap_or(value).to_owned()));
        Ok(Self(key.trim().to_owned(), value))
    }
}

impl Plan {
    /// With the usual levels and timeouts, and the token that `pathwaysutils`' own client would take.
    pub fn new(addresses: Vec<Address>, logdir: PathBuf, mode: Mode) -> Self {
        Self {
            addresses,
            logdir: steplens_store::public(&logdir),
            mode,
            delay: Duration::ZERO,
            levels: Levels::USUAL,
            settings: Vec::new(),
            pathways_hosts: None,
            token: Token::from_environment(),
            connect_timeout: Duration::from_secs(10),
            timeout: Duration::from_secs(600),
        }
    }

    /// Fails with a sentence if it asks for something that cannot be.
    pub fn check(&self) -> Result<(), String> {
        let mut seen = HashSet::new();
        let lengths = match self.mode {
            Mode::Timed(duration) => [Some(duration), None],
            Mode::Continuous { every, limit } => [every, limit],
            Mode::Start | Mode::Snapshot | Mode::Stop => [None, None],
        };
        let lengths = || lengths.into_iter().flatten().chain([self.connect_timeout, self.timeout]);
        let Levels { host, device, python, .. } = self.levels;
        Err(if self.addresses.is_empty() {
            "name at least one HOST:PORT".to_owned()
        } else if let Some(twice) = self.addresses.iter().find(|address| !seen.insert(address.file_stem())) {
            format!("{twice} is named twice")
        } else if lengths().any(|time| time.as_millis() == 0)
            || lengths().chain([self.delay]).any(|time| time > LONGEST)
        {
            "a time must lie between a millisecond and a year".to_owned()
        } else if host > 3 || device > 1 || python > 1 {
            "the host's tracer has levels up to 3, and the others up to 1".to_owned()
        } else if self.pathways_hosts == Some(0) {
            "at least one Pathways host must be traced".to_owned()
        } else if self.pathways_hosts.is_some() && !matches!(self.mode, Mode::Timed(_)) {
            "Pathways cannot be captured continuously, since its workers would write every snapshot to one file"
                .to_owned()
        } else {
            return Ok(());
        })
    }

    pub(crate) fn request(&self, address: &Address, folder: &Folder, start: SystemTime) -> ProfileRequest {
        let duration = if let Mode::Timed(duration) = self.mode { Some(duration) } else { None };
        let duration_ms = duration.map_or(0, |duration| duration.as_millis() as u64);
        // Only on request, since a device's tracer may refuse a key that it does not know.
        let hosts = self.pathways_hosts.map(|hosts| Setting(PATHWAYS_HOSTS.to_owned(), Value::Number(hosts.into())));
        let settings = hosts.into_iter().chain(self.settings.iter().cloned());
        let logdir = folder::for_the_job(&self.logdir);
        let options = ProfileOptions {
            version: 1,
            include_dataset_ops: true,
            host_tracer_level: self.levels.host.into(),
            device_tracer_level: self.levels.device.into(),
            python_tracer_level: self.levels.python.into(),
            enable_hlo_proto: self.levels.hlo,
            start_timestamp_ns: start.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64),
            duration_ms,
            // This is what sets Pathways' workers going, and they know no snapshots.
            repository_path: duration.map(|_| logdir.clone()).unwrap_or_default(),
            session_id: folder.id.clone(),
            advanced_configuration: BTreeMap::from_iter(
                settings.map(|Setting(key, value)| (key, AdvancedValue { value: Some(value) })),
            ),
            // Otherwise, workers that fail to start are only a line in the job's log.
            raise_error_on_start_failure: self.pathways_hosts.is_some(),
        };
        ProfileRequest {
            duration_ms,
            options: Some(options),
            repository_root: format!("{logdir}/{}", folder::CAPTURES),
            session_id: folder.id.clone(),
            host_name: address.file_stem(),
            emit_xspace: true,
        }
    }
}
