//! Ties the calls of jitted functions to the programs that they ran.

use foldhash::HashMap;

use crate::{KindSet, StrId, Trace, WidePs};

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
#[derive(Clone, Debug, Default)]
pub struct Shares(HashMap<String, f64>);

impl Shares {
    /// From the first spans of each track, which are enough to tell the heavy from the light.
    pub(crate) fn of(trace: &Trace) -> Self {
        const SAMPLE: usize = 1 << 18;
        let (catalog, mut by_label) = (&*trace.catalog, vec![WidePs::default(); trace.catalog.labels().len()]);
        for track in trace.tracks.iter().filter(|track| track.kinds.intersects(KindSet::DEVICE_WORK)) {
            for (_, label, time) in track.spans.sound().take(SAMPLE) {
                by_label[label as usize] += WidePs::from(time.duration());
            }
        }
        let mut by_module: HashMap<StrId, WidePs> = HashMap::default();
        for (label, time) in catalog.labels().iter().zip(by_label).filter(|&(_, time)| time > 0) {
            if let Some(module) = label.hlo.and_then(|hlo| catalog[hlo].module) {
                *by_module.entry(module).or_default() += time;
            }
        }
        let mut work: HashMap<String, WidePs> = HashMap::default();
        for (module, time) in by_module.into_iter().map(|(module, time)| (&catalog[module], time)) {
            *work.entry(letters(module.strip_prefix("jit_").unwrap_or(module))).or_default() += time;
        }
        let all = work.values().sum::<WidePs>() as f64;
        Self(work.into_iter().map(|(name, time)| (name, time as f64 / all)).collect())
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
