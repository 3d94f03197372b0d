//! XLA's programs, which are too large for a summary. It tells which rank holds one, and only that rank is read again.

use std::ops::ControlFlow;

use foldhash::{HashMap, HashSet};
use steplens_model::Program;

use crate::{Error, Query};

/// A rank, and the id of a program in its trace.
pub type Holding = (u32, u64);

pub struct Held(HashMap<Holding, Vec<Program>>);

impl Held {
    pub fn read(query: &Query<'_>, wanted: impl Iterator<Item = Holding>) -> Result<Self, Error> {
        let ranks: HashSet<u32> = wanted.map(|(rank, _)| rank).collect();
        let mut programs: HashMap<Holding, Vec<Program>> = HashMap::default();
        query.visit_where(
            |rank| ranks.contains(&rank),
            |view| {
                view.trace
                    .programs
                    .iter()
                    .for_each(|it| programs.entry((view.rank, it.id)).or_default().push(it.clone()));
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(Self(programs))
    }

    /// Events refer to the first, if there are several.
    pub fn get(&self, holding: Holding) -> &[Program] {
        self.0.get(&holding).map_or(&[], Vec::as_slice)
    }
}
