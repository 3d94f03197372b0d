//! What allocators handed out and took back.

use std::fmt::Debug;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Ps, SpanRef, Trace};

/// Decodes a trace's allocators when they are asked for.
pub trait AllocatorSource: Debug + Send + Sync {
    /// The allocators of `trace`, which is the one that holds this source.
    fn allocators(&self, trace: &Trace) -> io::Result<Vec<Allocator>>;

    /// What made each of `origins`.
    fn sites(&self, trace: &Trace, origins: &[Origin], detail: Detail) -> io::Result<Vec<Arc<Site>>>;

    /// Roughly the memory that it holds and its trace does not.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The history of one pool of memory.
#[derive(Clone, Debug, Default)]
pub struct Allocator {
    /// Unique within its trace.
    pub name: String,
    /// The blocks that are known to have been live before the first event.
    pub held: Vec<Block>,
    /// In the order in which they happened; at least one.
    pub events: Vec<Event>,
    /// What its record cannot tell.
    pub caveat: Option<&'static str>,
}

/// Something that an allocator did.
#[derive(Clone, Debug)]
pub struct Event {
    /// When, if the producer says.
    pub time: Option<Ps>,
    /// What.
    pub action: Action,
    /// What it was done to.
    pub block: Block,
    /// The allocator after it.
    pub level: Level,
}

/// The kind of an [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Nothing: the event only gives the level at which the history begins.
    Begin,
    /// It handed out a block.
    Allocate,
    /// It took one back.
    Free,
    /// It took memory from the device.
    Reserve,
    /// It gave memory back to the device.
    Release,
    /// It could not meet a request.
    OutOfMemory,
}

impl Action {
    /// The name that tables show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Begin => "begin",
            Self::Allocate => "allocate",
            Self::Free => "free",
            Self::Reserve => "reserve",
            Self::Release => "release",
            Self::OutOfMemory => "out-of-memory",
        }
    }
}

/// A piece of memory.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Where it begins.
    pub address: Option<u64>,
    /// Its size.
    pub bytes: Option<u64>,
    /// The size that was asked for, which the allocator rounds up.
    pub requested: Option<u64>,
    /// Leads to what made it.
    pub origin: Origin,
}

/// How full an allocator is, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Level {
    /// What no request could have: the blocks, and whatever is set aside beside them.
    pub used: u64,
    /// The blocks.
    pub allocated: u64,
    /// As the producer means it. XLA sets this aside beside the blocks; PyTorch's blocks lie within it.
    pub reserved: Option<u64>,
    /// The most that could be used.
    pub capacity: Option<u64>,
    /// The part of the free memory that lies outside its largest piece.
    pub fragmentation: Option<f64>,
}

/// Where to learn what made a block.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// Nowhere.
    #[default]
    Unknown,
    /// From this span and those around it.
    Span(SpanRef),
    /// Here.
    Known(Arc<Site>),
}

/// How much of a [`Site`] is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Its op, which is quick to find.
    Op,
    /// Everything.
    All,
}

/// What made a block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    /// The op.
    pub op: Option<String>,
    /// The tensor's shape, else the shapes of the op's inputs.
    pub shape: Option<String>,
    /// `file:line`
    pub source: Option<String>,
    /// The innermost `nn.Module`.
    pub module: Option<String>,
    /// The producer's word for the block's purpose, such as `output` or `temp`.
    pub region: Option<String>,
}

/// Follows which blocks are live. A free is paired by its address, or without one, with the newest block of its size.
#[derive(Debug)]
pub struct LiveBlocks<'a> {
    by_address: HashMap<u64, Live<'a>>,
    by_size: HashMap<Option<u64>, Vec<Live<'a>>>,
}

/// A block, and when it was allocated if that is known.
pub type Live<'a> = (&'a Block, Option<Ps>);

impl<'a> LiveBlocks<'a> {
    /// As they are before the first event.
    pub fn new(allocator: &'a Allocator) -> Self {
        let mut live = Self { by_address: HashMap::default(), by_size: HashMap::default() };
        allocator.held.iter().for_each(|block| live.add((block, None)));
        live
    }

    fn add(&mut self, live: Live<'a>) {
        match live.0.address {
            Some(address) => drop(self.by_address.insert(address, live)),
            None => self.by_size.entry(live.0.bytes).or_default().push(live),
        }
    }

    /// Takes in the next event. For a free, gives the block as it was allocated.
    pub fn apply(&mut self, Event { time, action, block, .. }: &'a Event) -> Option<&'a Block> {
        match (action, block.address) {
            (Action::Allocate, _) => self.add((block, *time)),
            (Action::Free, Some(address)) => return Some(self.by_address.remove(&address)?.0),
            (Action::Free, None) => return Some(self.by_size.get_mut(&block.bytes)?.pop()?.0),
            _ => {}
        }
        None
    }

    /// The live blocks, in no order.
    pub fn into_blocks(self) -> Vec<Live<'a>> {
        self.by_address.into_values().chain(self.by_size.into_values().flatten()).collect()
    }
}
