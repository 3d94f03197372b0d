//! Reduces the stack of a snapshot's record to an op and a line.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::Owner;
use steplens_model::memory::{Origin, Site};

use crate::memory::kineto::only_allocates;
use crate::memory::pickle::{Fault, Pickle, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Frame<'a> {
    /// C++ that tells nothing.
    Native,
    /// The dispatcher's entry to an op, with the op's name.
    Op(&'a str),
    Python {
        owner: Owner,
        file: &'a str,
        line: i64,
        function: &'a str,
    },
}

/// Stacks share their frames, and records may share their stacks, so each is judged once.
pub struct Stacks<'a> {
    pickle: &'a Pickle,
    owners: HashMap<Value, Option<Owner>>,
    frames: HashMap<Value, Frame<'a>>,
    stacks: HashMap<Value, Origin>,
    sites: HashMap<[Option<Frame<'a>>; 2], Arc<Site>>,
}

impl<'a> Stacks<'a> {
    pub fn new(pickle: &'a Pickle) -> Self {
        let (owners, frames, stacks, sites) = Default::default();
        Self { pickle, owners, frames, stacks, sites }
    }

    /// `stack` lists frames, innermost first.
    pub fn origin(&mut self, stack: Value) -> Result<Origin, Fault> {
        if let Some(origin) = self.stacks.get(&stack) {
            return Ok(origin.clone());
        }
        let (mut op, mut line, mut best) = (None, None, Owner::Framework);
        for &frame in self.pickle.items(stack)? {
            match self.frame(frame)? {
                Frame::Native => {}
                frame @ Frame::Op(_) => op = op.or(Some(frame)),
                frame @ Frame::Python { owner, .. } => {
                    op = op.or(Some(frame));
                    if owner > best {
                        (line, best) = (Some(frame), owner);
                    }
                }
            }
            if best == Owner::User {
                break;
            }
        }
        let origin = if op.is_some() { Origin::Known(self.site([op, line])?) } else { Origin::Unknown };
        self.stacks.insert(stack, origin.clone());
        Ok(origin)
    }

    fn site(&mut self, key @ [op, line]: [Option<Frame<'a>>; 2]) -> Result<Arc<Site>, Fault> {
        if let Some(site) = self.sites.get(&key) {
            return Ok(Arc::clone(site));
        }
        let op = match op {
            Some(Frame::Op(name)) => Some(format!("aten::{name}")),
            Some(Frame::Python { function, .. }) => Some(function.to_owned()),
            _ => None,
        };
        let source =
            if let Some(Frame::Python { file, line, .. }) = line { Some(format!("{file}:{line}")) } else { None };
        self.pickle.spend(op.iter().chain(&source).map(|text| text.len() / size_of::<Value>()).sum())?;
        Ok(Arc::clone(self.sites.entry(key).or_insert(Arc::new(Site { op, source, ..Site::default() }))))
    }

    fn frame(&mut self, value: Value) -> Result<Frame<'a>, Fault> {
        if let Some(&frame) = self.frames.get(&value) {
            return Ok(frame);
        }
        let pickle = self.pickle;
        let [path, line, function] = pickle.fields(value, ["filename", "line", "name"])?;
        let [file, function] = [path, function].map(|text| pickle.text(text).unwrap_or_default());
        let is_python = || file.ends_with(".py") || file.starts_with('<');
        let owner = *self.owners.entry(path).or_insert_with(|| is_python().then(|| Owner::of_path(file)));
        let op = function.strip_prefix("at::_ops::").and_then(|rest| Some(rest.split_once("::")?.0));
        let frame = match (owner, op) {
            (_, Some(op)) if !only_allocates(&format!("aten::{op}")) => Frame::Op(op),
            (Some(owner), None) => Frame::Python { owner, file, line: line.integer().unwrap_or(0), function },
            _ => Frame::Native,
        };
        Ok(*self.frames.entry(value).or_insert(frame))
    }
}
