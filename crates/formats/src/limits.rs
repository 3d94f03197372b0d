//! Where a reader stops believing its input. `docs/inputs.md` states each of these.

const MIB: u64 = 1 << 20;

/// The deepest nesting within a JSON value.
pub const MAX_JSON_DEPTH: usize = 128;

/// The largest single event, or other top-level member of a JSON trace.
pub const MAX_JSON_RECORD: usize = 256 * MIB as usize;

/// The most values in JSON that is needed whole. Each takes 72 bytes or more, and may have taken two in the file.
pub const MAX_JSON_VALUES: usize = 1 << 24;

/// A longer report of `neuron-monitor` is taken for damage. Real ones have some kilobytes for each process.
pub const MAX_MONITOR_REPORT: usize = 16 * MIB as usize;

/// A list that has this many entries and no event among them is no trace.
pub const MAX_LEADING_NON_EVENTS: u64 = 10_000;

/// Compressed input may expand to this, plus [`MAX_EXPANSION`] times what has been read of it.
pub const FREE_EXPANSION: u64 = 256 * MIB;

/// Real traces expand 5 to 50 times.
pub const MAX_EXPANSION: u64 = 200;

/// The most spans on one track, since a span's position is 32 bits.
pub const MAX_TRACK_SPANS: u64 = u32::MAX as u64;

/// A frame of a spark-rapids stream that claims more than this is taken for damage.
pub const MAX_FRAME: usize = 1024 * MIB as usize;

/// A pickle may hold this many values, of 16 bytes each, plus one for each of its bytes.
pub const FREE_PICKLE_VALUES: usize = 1 << 20;

/// A longer text in a pickle is no key, path or function name, and is passed over.
pub const MAX_PICKLE_TEXT: usize = 4096;

/// The longest path or function name in a recording; the rest is cut.
pub const MAX_CODE_TEXT: usize = 4096;

/// The most warnings, and the most notes, that are passed on from a recording.
pub const MAX_RECORDED_MESSAGES: usize = 100;

/// The deepest frame of a sample that the timeline shows.
pub const MAX_DRAWN_DEPTH: usize = 256;

/// About the most frames of a recording that the timeline shows. Past them, it shows one sample in so many.
pub const MAX_DRAWN_FRAMES: usize = 12_000_000;

/// A tensor of a profile context with more dimensions than TensorFlow allows has an unknown shape.
pub const MAX_TENSOR_RANK: usize = 254;

/// The frames of a node's stack in a profile context; those further in are cut.
pub const MAX_NODE_FRAMES: usize = 1024;

/// The text of a profile context's stacks, written out. Past it, only the `tfprof` tables know a node's lines.
pub const MAX_STACK_TEXTS: usize = 256 * MIB as usize;

/// The lines that a Scalene profile may leave out of its files, which are filled in as blank ones.
pub const MAX_BLANK_LINES: u64 = 1 << 22;

/// The largest packet of a Perfetto trace, and the most that a compressed one may hold.
pub const MAX_PACKET: usize = 256 * MIB as usize;

/// The most distinct stacks, callers included, in a pprof profile or in folded stacks.
pub const MAX_STACKS: usize = 1 << 24;

/// The most calls that are read of those inlined at one address of a pprof profile.
pub const MAX_INLINED: usize = 64;

/// The most values that are read of a pprof profile, and the most parts of its default one by label.
pub const MAX_SERIES: usize = 32;

/// The longest line of folded stacks.
pub const MAX_FOLDED_LINE: usize = 64 * MIB as usize;

/// Traces that a run keeps in memory between passes.
pub const RESIDENT_BYTES: usize = 512 * MIB as usize;

/// Further traces that it keeps packed. The rest are read again when they are needed.
pub const PACKED_BYTES: usize = 512 * MIB as usize;
