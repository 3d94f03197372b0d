//! Decodes the `args` of one event, on demand.

use std::io;

use serde_json::Value;
use steplens_model::{ArgumentSource, Arguments};

use crate::Cause;
use crate::input::Seekable;
use crate::json::{Stop, parse_tree};

#[derive(Debug)]
pub struct EventArguments {
    pub file: Seekable,
    /// Where the two events of a pair lie, in order of the first.
    pub pairs: Vec<(u64, u64)>,
}

impl ArgumentSource for EventArguments {
    fn arguments(&self, source: u64) -> io::Result<Arguments> {
        let mut arguments = self.of_event(source).map_err(io::Error::other)?;
        if let Ok(pair) = self.pairs.binary_search_by_key(&source, |&(begin, _)| begin) {
            arguments.extend(self.of_event(self.pairs[pair].1).map_err(io::Error::other)?);
        }
        Ok(arguments)
    }
}

impl EventArguments {
    fn of_event(&self, source: u64) -> Result<Arguments, Cause> {
        let (mut buffer, mut len) = (Vec::new(), 1024);
        loop {
            self.file.read(source..source + len, &mut buffer)?;
            let is_last = source + len >= self.file.len();
            match parse_tree(&buffer, is_last) {
                Ok(mut event) => {
                    return Ok(if let Some(Value::Object(args)) = event.get_mut("args") {
                        std::mem::take(args)
                    } else {
                        Arguments::new()
                    });
                }
                Err(Stop::Incomplete) if !is_last => len *= 4,
                Err(_) => return Err(Cause::Changed),
            }
        }
    }
}
