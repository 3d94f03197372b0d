//! Ties the calls of jitted functions to the programs that they ran.

use foldhash::HashMap;

use crate::{KindSet, Trace};

/// The function in the name of a call of a jitted function.
pub fn function(call: &str) -> Option<&str> {
    call.strip_prefix("PjitFunction(")?.strip_suffix(')')
}

/// Whether the module `module` was compiled from `function`.
pub fn is_module_of(module: &str, function: &str) -> bool {
    module.strip_prefix("jit_").is_some_and(|name| letters(name) == letters(function))
}

/// XLA replaces the other characters of a name.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// How the work of a trace is shared among its jitted functions.
#[derive(Debug, Default)]
pub struct Shares(HashMap<String, f64>);

impl Shares {
    /// From the first spans of each track, which are enough to tell the heavy from the light.
    pub fn of(trace: &Trace) -> Self {
        const SAMPLE: usize = 1 << 18;
        let (catalog, mut by_label) = (&*trace.catalog, vec![0.0; trace.catalog.labels().len()]);
        for track in trace.tracks.iter().filter(|track| track.kinds.intersects(KindSet::DEVICE_WORK)) {
            track
                .spans
                .sound()
                .take(SAMPLE)
                .for_each(|(_, label, time)| by_label[label as usize] += time.duration() as f64);
        }
        let mut work: HashMap<String, f64> = HashMap::default();
        for (label, time) in catalog.labels().iter().zip(by_label).filter(|&(_, time)| time > 0.0) {
            if let Some(module) = label.hlo.and_then(|hlo| catalog.optional(catalog[hlo].module)) {
                *work.entry(letters(module.strip_prefix("jit_").unwrap_or(module))).or_default() += time;
            }
        }
        let all: f64 = work.values().sum();
        Self(work.into_iter().map(|(name, time)| (name, time / all)).collect())
    }

    /// The share of one function; none if no program's work was recorded.
    pub fn of_function(&self, function: &str) -> Option<f64> {
        (!self.0.is_empty()).then(|| self.0.get(&letters(function)).copied().unwrap_or(0.0))
    }

    /// Whether a function only does chores beside the model, such as splitting a key or taking a norm.
    pub fn is_light(&self, function: &str) -> bool {
        self.of_function(function).is_some_and(|share| share < 0.02)
    }
}
