//! Finds the packets of spans again, to decode their arguments on demand.

use std::io;

use steplens_model::{ArgumentSink, ArgumentSource, Arguments, Attribute, Datum, heap};

use super::annotations::Texts;
use super::fields::Packet;
use super::packets::Segment;
use crate::input::Seekable;
use crate::wire::{Value, Walker};
use crate::{Cause, attributes};

#[derive(Debug)]
pub struct PacketArguments {
    /// The input, and what its compressed packets hold.
    pub files: [Option<Seekable>; 2],
    pub segments: Vec<Segment>,
    pub texts: Texts,
    /// Where the two events of a slice lie if its end has arguments, in order of the first.
    pub pairs: Vec<(u64, u64)>,
}

type Walkers<'a> = [Option<Walker<'a>>; 2];

impl PacketArguments {
    fn walkers(&self, read_ahead: usize) -> Walkers<'_> {
        self.files.each_ref().map(|file| file.as_ref().map(|file| Walker::new(file, 0..file.len(), read_ahead)))
    }

    fn of_span(
        &self,
        source: u64,
        walkers: &mut Walkers<'_>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> io::Result<Arguments> {
        let mut of_packet = |position| self.of_packet(position, walkers, is_wanted).map_err(io::Error::other);
        let mut arguments = of_packet(source)?;
        if let Ok(pair) = self.pairs.binary_search_by_key(&source, |&(begin, _)| begin) {
            arguments.extend(of_packet(self.pairs[pair].1)?);
        }
        Ok(arguments)
    }

    fn of_packet(
        &self,
        position: u64,
        walkers: &mut Walkers<'_>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Arguments, Cause> {
        let segment = self.segments[..self.segments.partition_point(|it| it.position <= position)].last();
        let walker = walkers[usize::from(segment.is_some_and(|it| it.is_unpacked))].as_mut().ok_or(Cause::Changed)?;
        walker.at = segment.map_or(position, |it| it.offset + (position - it.position));
        let Some((1, Value::Payload(place))) = walker.next()? else { return Err(Cause::Changed) };
        let packet = Packet::parse(walker.bytes(place)?).map_err(|_| Cause::Changed)?;
        Ok(self.texts.at(packet.sequence, position).arguments(packet.event.ok_or(Cause::Changed)?, is_wanted))
    }
}

impl ArgumentSource for PacketArguments {
    fn heap_bytes(&self) -> usize {
        self.texts.heap_bytes() + heap::of_list(&self.segments) + heap::of_list(&self.pairs)
    }

    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        self.of_span(source, &mut self.walkers(1024), &|_| true)
    }

    fn list(&self, sources: &[u64], sink: &mut dyn ArgumentSink) -> io::Result<()> {
        let mut walkers = self.walkers(16 << 10);
        for &source in sources {
            sink.add_all(&self.of_span(source, &mut walkers, &|_| true)?);
            sink.end();
        }
        Ok(())
    }

    fn attributes(&self, sources: &[u64], wanted: &[Attribute], each: &mut dyn FnMut(&[Datum<'_>])) -> io::Result<()> {
        let (places, mut walkers) = (attributes::places(wanted), self.walkers(16 << 10));
        for &source in sources {
            let found = self.of_span(source, &mut walkers, &|name| places.iter().any(|place| place.key == name))?;
            each(&attributes::among(&found, &places, wanted.len()));
        }
        Ok(())
    }
}
