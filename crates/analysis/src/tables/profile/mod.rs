//! The tables of a sampled profile, beside `lines`.

pub mod frames;
mod functions;
mod memory;
mod recording;
mod threads;

use steplens_model::profile::Measures;

use crate::{Column, Table, Unit, Value};

pub static TABLES: &[&Table] =
    &[&functions::TABLE, &frames::TABLE, &threads::TABLE, &memory::LINES, &memory::FOOTPRINT, &recording::TABLE];

const NO_PROFILE: &str = "no Python code was sampled; `steplens record -- COMMAND` does that";

const RANK: Column = Column::new("rank", Unit::Number, "The rank that it is or works for; null for a launcher");
const PID: Column = Column::new("pid", Unit::Number, "The system's id of the process");
const ROLE: Column = Column::new("role", Unit::Text, "`main`, `launcher`, `loader worker` or `child`");
const PROCESS: Column = Column::new("process", Unit::Text, "Its script or module");

const SYSTEM: Column = Column::new("system_us", Unit::Time, "In the operating system; null for a framework's trace");
const ALLOC: Column =
    Column::new("alloc_bytes", Unit::Bytes, "Host memory that it allocated, freed or not; null without `--memory`");
const COPY: Column = Column::new("copy_bytes", Unit::Bytes, "Host memory that it copied; null without `--memory`");
const LEAK: Column =
    Column::new("leak", Unit::Flag, "Whether what it allocates keeps growing; null without `--memory`");
const NRT: Column = Column::new("nrt_us", Unit::Time, "In AWS Neuron's runtime; null without Neuron data");
const NEURONCORE: Column =
    Column::new("neuroncore_us", Unit::Time, "With any NeuronCore running what it started; null without Neuron data");
const GIL: Column = Column::detail("gil_us", Unit::Time, "The part of `wait_us` that is for the GIL");
const RUNNABLE: Column = Column::detail("runnable_us", Unit::Time, "The part of `wait_us` that is for a core");

/// What `lines` and `functions` both end with.
const MEASURES: [Column; 22] = [
    SYSTEM,
    ALLOC,
    COPY,
    LEAK,
    NRT,
    NEURONCORE,
    Column::new("nrt_fraction", Unit::Fraction, "Its share of all `nrt_us`"),
    Column::new("device_unused_fraction", Unit::Fraction, "The share of its time in which no NeuronCore ran"),
    Column::detail("neuroncore_sum_us", Unit::Time, "The time of each NeuronCore, added up"),
    Column::detail("neuron_estimate", Unit::Flag, "Whether some of its Neuron time is from calls without a stack"),
    GIL,
    RUNNABLE,
    Column::new("await_us", Unit::Time, "With an asyncio task suspended there, which takes no thread's time"),
    Column::detail("await_tasks", Unit::Real, "The mean number of such tasks meanwhile"),
    Column::new("await_fraction", Unit::Fraction, "Its share of all awaiting, in a profile that has no time for that"),
    Column::detail("python_alloc_bytes", Unit::Bytes, "The part of `alloc_bytes` that went through Python's allocator"),
    Column::detail("peak_bytes", Unit::Bytes, "The most of what it allocated that was live at once, in one process"),
    Column::detail("growth_bytes", Unit::Bytes, "What it allocated, less what was freed of that"),
    Column::detail("leak_bytes_per_s", Unit::ByteRate, "How fast it leaks, over all processes"),
    Column::new("gpu_fraction", Unit::Fraction, "The mean utilisation of its process's GPUs while it ran"),
    Column::detail("gpu_peak_bytes", Unit::Bytes, "The most of their memory that the process held meanwhile"),
    Column::new("code", Unit::Text, "The text of the line, if the profile holds it"),
];

pub const UNDIVIDED: Column =
    Column::new("undivided_us", Unit::Time, "Time that a pprof profile does not divide into Python, native and system");
pub const SAMPLES: Column = Column::new("samples", Unit::Count, "Its samples, in a pprof profile or folded stacks");
pub const LIVE: Column = Column::new(
    "live_bytes",
    Unit::Bytes,
    "What it held when a pprof profile of memory was taken, on a host or a device",
);

/// The values of [`MEASURES`].
pub fn measure_cells<'a>(it: &Measures, text: Option<&'a str>) -> [Value<'a>; MEASURES.len()] {
    [
        Value::time(it.system),
        Value::integer(it.alloc_bytes),
        Value::integer(it.copy_bytes),
        it.leak.map_or(Value::Null, Value::Flag),
        Value::time(it.nrt),
        Value::time(it.neuroncore),
        Value::real(it.nrt_fraction),
        Value::fraction(it.neuron_unused, it.neuron_watched.unwrap_or(0)),
        Value::time(it.neuroncore_sum),
        it.is_neuron_estimate.map_or(Value::Null, Value::Flag),
        Value::time(it.gil),
        Value::time(it.runnable),
        Value::time(it.awaited),
        Value::real(it.await_tasks),
        Value::real(it.await_fraction),
        Value::integer(it.python_alloc_bytes),
        Value::integer(it.peak_bytes),
        Value::integer(it.growth_bytes),
        Value::real(it.leak_bytes_per_s),
        Value::real(it.gpu_fraction),
        Value::integer(it.gpu_peak_bytes),
        Value::text(text),
    ]
}

/// `first`, then [`MEASURES`], then `last`.
pub const fn with_measures<const N: usize>(first: &[Column], last: &[Column]) -> [Column; N] {
    assert!(first.len() + MEASURES.len() + last.len() == N);
    let (mut all, mut position) = ([SYSTEM; N], 0);
    while position < N {
        all[position] = match position.checked_sub(first.len()) {
            None => first[position],
            Some(measure) if measure < MEASURES.len() => MEASURES[measure],
            Some(beyond) => last[beyond - MEASURES.len()],
        };
        position += 1;
    }
    all
}
