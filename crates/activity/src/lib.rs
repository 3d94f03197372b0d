//! Records of CUDA and NVTX activity, and the spark-rapids stream that carries them.
//!
//! A stream is frames back to back, each a little-endian `u32` and that many bytes of flatbuffer.
//! The first holds a [`Header`], and each later one a list of records for each kind. Records are
//! not in time order, and a range or a launch may be split between frames.
//!
//! Facts that spark-rapids has no field for are in slots from [`FIRST_OWN_SLOT`] on. Its readers
//! skip them, and it would have to grow by dozens of fields to reach them.
//!
//! ```
//! use steplens_activity::{Frame, FrameEncoder, Kernel};
//!
//! let mut encoder = FrameEncoder::new();
//! let kernel = Kernel { start: 5, end: 9, name: Some(b"gemm"), ..Kernel::default() };
//! encoder.push(&kernel);
//! let frame = Frame::new(encoder.finish())?;
//! assert_eq!(frame.records::<Kernel>()?.next(), Some(Ok(kernel)));
//! # Ok::<(), steplens_activity::Malformed>(())
//! ```

mod builder;
mod callbacks;
mod decode;
mod encode;
mod enums;
mod fields;
mod records;

pub use builder::StreamBuilder;
pub use callbacks::{callback_id, callback_name};
pub use decode::{Frame, Malformed, Table, Tables, frame_size, split_frame};
pub use encode::FrameEncoder;
pub use enums::*;
pub use fields::{Fields, Record, Value};
pub use records::*;

/// What a stream's header says that it is.
pub const MAGIC: &[u8] = b"spark-rapids profile";
/// The only version of the format.
pub const VERSION: u32 = 1;
/// Slots of any table from this one on are ours, as are values of an enum.
pub const FIRST_OWN_SLOT: u16 = 64;
