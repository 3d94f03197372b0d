//! The arguments of a trace to which spans of another origin have been added.

use std::io;
use std::sync::Arc;

use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum};

#[derive(Debug)]
pub struct Beside {
    /// The sources from this one on are those of `added`.
    pub first: u64,
    pub added: Arc<dyn ArgumentSource>,
    pub others: Option<Arc<dyn ArgumentSource>>,
}

impl ArgumentSource for Beside {
    fn heap_bytes(&self) -> usize {
        self.added.heap_bytes() + self.others.as_ref().map_or(0, |others| others.heap_bytes())
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let owner = if source < self.first { self.others.as_ref() } else { Some(&self.added) };
        owner.map_or(Ok(Arguments::new()), |owner| owner.arguments(source))
    }

    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let (theirs, ours) = sources.split_at(sources.partition_point(|&source| source < self.first));
        match &self.others {
            Some(others) => others.list(theirs, sink)?,
            None => theirs.iter().for_each(|_| sink.end()),
        }
        self.added.list(ours, sink)
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let (theirs, ours) = sources.split_at(sources.partition_point(|&source| source < self.first));
        let missing = vec![Datum::Missing; wanted.len()];
        match &self.others {
            Some(others) => others.attributes(theirs, wanted, each)?,
            None => theirs.iter().for_each(|_| each(&missing)),
        }
        self.added.attributes(ours, wanted, each)
    }
}
