//! The source text inside a run's profiles. A name only chooses among those texts, and never becomes a path.

use std::collections::BTreeMap;
use std::sync::Arc;

use steplens_analysis::Error;
use steplens_model::profile::Code;
use steplens_model::{Format, Run};

#[derive(Debug, Default)]
pub struct Embedded(Vec<Arc<Code>>);

impl Embedded {
    pub fn of(run: &Run) -> Result<Self, Error> {
        let is_sampled = run.files.iter().any(|file| matches!(file.info.format, Format::Recording | Format::Scalene));
        let mut codes = Vec::new();
        // A recorded rank may have moved into a framework's trace.
        for file in run.files.iter().filter(|_| is_sampled) {
            let traces = file.contents.traces().map_err(Error::Input)?;
            codes.extend(traces.iter().filter_map(|trace| Some(Arc::clone(&trace.profile.as_ref()?.code))));
        }
        codes.dedup_by(|a, b| Arc::ptr_eq(a, b));
        Ok(Self(codes))
    }

    /// Each file once, as the first profile with it has it.
    pub fn files(&self) -> BTreeMap<&str, &str> {
        self.0.iter().rev().flat_map(|code| code.sources()).collect()
    }

    /// The file called `name`, else the only one whose path ends so, since a framework's trace may record less of it.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|code| code.source(name)).or_else(|| {
            let ends_so = |path: &str| path.strip_suffix(name).is_some_and(|folder| folder.ends_with(['/', '\\']));
            let mut like = self.files().into_iter().filter(|(path, _)| ends_so(path));
            like.next().filter(|_| like.next().is_none()).map(|(_, text)| text)
        })
    }
}
