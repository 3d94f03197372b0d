//! The flags of `capture`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueHint, value_parser};
use steplens_capture::{ALL_HOSTS, Address, Levels, Mode, Plan, Setting};

use super::record::duration;

const USUAL_DURATION: Duration = Duration::from_secs(2);
const RECORDED: &str = "What to record";
const CONTINUOUS: &str = "Continuous mode";

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("of_running").args(["snapshot", "stop"]).conflicts_with_all([
    "duration", "delay", "continuous", "host_tracer_level", "device_tracer_level", "python_tracer_level", "no_hlo", "settings",
]))]
pub struct CaptureArguments {
    /// The jobs' profiler servers
    #[arg(value_name = "HOST:PORT", required = true, value_delimiter = ',')]
    addresses: Vec<Address>,
    /// A folder or a store's URL. Each capture gets a folder under plugins/profile there
    #[arg(long, alias = "log_dir", value_name = "DIR", default_value = "logs", value_hint = ValueHint::DirPath)]
    logdir: PathBuf,
    /// How long to record, such as 500ms or 1m [default: 2s; with --continuous, until Ctrl-C]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    duration: Option<Duration>,
    /// Begin only after this time
    #[arg(long, value_name = "TIME", value_parser = duration)]
    delay: Option<Duration>,
    /// Give up on a host that does not answer within this time
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    connect_timeout: Duration,
    /// Give up on a host whose data has not arrived this long after its recording
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    timeout: Duration,

    /// The host's events: 0 none, 1 the program's annotations, 2 the runtime's too, 3 every detail
    #[arg(long, help_heading = RECORDED, alias = "host_tracer_level", value_name = "N")]
    #[arg(default_value_t = Levels::USUAL.host, value_parser = value_parser!(u8).range(0..=3))]
    host_tracer_level: u8,
    /// The devices' events: 0 or 1
    #[arg(long, help_heading = RECORDED, alias = "device_tracer_level", value_name = "N")]
    #[arg(default_value_t = Levels::USUAL.device, value_parser = value_parser!(u8).range(0..=1))]
    device_tracer_level: u8,
    /// Python's calls: 0 or 1. They give the host's time its lines, and slow the job down
    #[arg(long, help_heading = RECORDED, alias = "python_tracer_level", value_name = "N")]
    #[arg(default_value_t = Levels::USUAL.python, value_parser = value_parser!(u8).range(0..=1))]
    python_tracer_level: u8,
    /// Leave out the compiled programs, which give ops their costs and lines
    #[arg(long, help_heading = RECORDED)]
    no_hlo: bool,
    /// Set an advanced option of the profiler, such as tpu_trace_mode=TRACE_COMPUTE. May be repeated
    #[arg(long = "set", help_heading = RECORDED, value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
    /// The job is a Pathways controller: trace all its workers, which write to --logdir themselves
    #[arg(long, help_heading = RECORDED)]
    pathways: bool,
    /// Likewise, but at most this many worker hosts
    #[arg(long, help_heading = RECORDED, value_name = "N", value_parser = value_parser!(u32).range(1..1 << 31))]
    pathways_hosts: Option<u32>,

    /// Record until Ctrl-C or --duration, and take a snapshot then
    #[arg(long, help_heading = CONTINUOUS)]
    continuous: bool,
    /// Also take one this often. Each has the time since the one before
    #[arg(long, help_heading = CONTINUOUS, value_name = "TIME", value_parser = duration, requires = "continuous")]
    snapshot_every: Option<Duration>,
    /// Return at once and leave the jobs recording, until --stop
    #[arg(long, help_heading = CONTINUOUS, requires = "continuous", conflicts_with_all = ["duration", "snapshot_every"])]
    detach: bool,
    /// Take a snapshot of jobs that are recording continuously
    #[arg(long, help_heading = CONTINUOUS)]
    snapshot: bool,
    /// Take their last snapshot, and end their recording
    #[arg(long, help_heading = CONTINUOUS)]
    stop: bool,
}

impl CaptureArguments {
    pub fn plan(&self) -> Plan {
        let mode = match self {
            Self { snapshot: true, .. } => Mode::Snapshot,
            Self { stop: true, .. } => Mode::Stop,
            Self { detach: true, .. } => Mode::Start,
            Self { continuous: true, .. } => Mode::Continuous { every: self.snapshot_every, limit: self.duration },
            _ => Mode::Timed(self.duration.unwrap_or(USUAL_DURATION)),
        };
        Plan {
            delay: self.delay.unwrap_or_default(),
            levels: Levels {
                host: self.host_tracer_level,
                device: self.device_tracer_level,
                python: self.python_tracer_level,
                hlo: !self.no_hlo,
            },
            settings: self.settings.clone(),
            pathways_hosts: self.pathways_hosts.or(self.pathways.then_some(ALL_HOSTS)),
            connect_timeout: self.connect_timeout,
            timeout: self.timeout,
            ..Plan::new(self.addresses.clone(), self.logdir.clone(), mode)
        }
    }
}
