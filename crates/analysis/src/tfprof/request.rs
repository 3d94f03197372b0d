//! TFProf's options, under their own names and with the defaults of its web interface.

use steplens_model::graph::Graph;

use super::Measure;
use super::patterns::{Patterns, list};
use crate::{Error, Options, Setting, Takes};

/// The most steps to name in a message.
const NAMED_STEPS: usize = 100;

const STEP: Setting = Setting::new(
    "step",
    Takes::Text,
    "The step, by TensorFlow's number. With -1, the default, each node has its mean over the steps in which it ran",
);
const MAX_DEPTH: Setting = Setting::new(
    "max_depth",
    Takes::Number,
    "The levels to show, of which the root is the first; 10000 by default. In the op view, one more than this many rows",
);
const ACCOUNT: Setting = Setting::new(
    "account_type_regexes",
    Takes::Text,
    "Count only the nodes with such an op type, device or tag, as `_trainable_variables` is",
);
const START: Setting = Setting::new("start_name_regexes", Takes::Text, "Begin at the topmost rows with such a name");
const TRIM: Setting = Setting::new(
    "trim_name_regexes",
    Takes::Text,
    "Show nothing below a row with such a name, and in the op and code views not that row either",
);
const SHOW: Setting = Setting::new("show_name_regexes", Takes::Text, "Show only the rows with such a name");
const HIDE: Setting = Setting::new("hide_name_regexes", Takes::Text, "Show no row with such a name");
const DISPLAYED_ONLY: Setting = Setting::new(
    "account_displayed_op_only",
    Takes::Choice(&["true", "false"]),
    "Whether totals are of the rows that are shown alone. In the code view they never are",
);
const ORDER: Setting = Setting::new(
    "order_by",
    Takes::Choice(&[
        "micros",
        "name",
        "bytes",
        "peak_bytes",
        "residual_bytes",
        "output_bytes",
        "accelerator_micros",
        "cpu_micros",
        "params",
        "float_ops",
        "occurrence",
        "depth",
    ]),
    "The order of siblings: by name, or the greatest total first. `depth` is by name, as is `occurrence` in the scope and graph views",
);
const SELECT: Setting = Setting::new(
    "select",
    Takes::Text,
    "The columns of the text and of the page; by default `micros,bytes,params,float_ops`. Other formats have them all",
);

const fn minimum(name: &'static str, about: &'static str) -> Setting {
    Setting::new(name, Takes::Number, about)
}

const MINIMUMS: [(Measure, Setting); 10] = [
    (Measure::Micros, minimum("min_micros", "The least `total_micros` of a row that is shown")),
    (Measure::AcceleratorMicros, minimum("min_accelerator_micros", "The least `total_accelerator_micros`")),
    (Measure::CpuMicros, minimum("min_cpu_micros", "The least `total_cpu_micros`")),
    (Measure::Bytes, minimum("min_bytes", "The least `total_bytes`")),
    (Measure::PeakBytes, minimum("min_peak_bytes", "The least `total_peak_bytes`")),
    (Measure::ResidualBytes, minimum("min_residual_bytes", "The least `total_residual_bytes`")),
    (Measure::OutputBytes, minimum("min_output_bytes", "The least `total_output_bytes`")),
    (Measure::Params, minimum("min_params", "The least `params`; in the op and code views, the least total")),
    (Measure::FloatOps, minimum("min_float_ops", "The least `float_ops`; in the op and code views, the least total")),
    (
        Measure::Nodes,
        minimum(
            "min_occurrence",
            "The least `run_count`; in the op view, the least `occurrence`. Not in the code view",
        ),
    ),
];

const OTHERS: [Setting; 10] = [STEP, ORDER, SELECT, MAX_DEPTH, ACCOUNT, START, TRIM, SHOW, HIDE, DISPLAYED_ONLY];

pub const SETTINGS: [Setting; OTHERS.len() + MINIMUMS.len()] = {
    let (mut all, mut position) = ([STEP; _], 0);
    while position < all.len() {
        all[position] = if position < OTHERS.len() { OTHERS[position] } else { MINIMUMS[position - OTHERS.len()].1 };
        position += 1;
    }
    all
};

/// What `select` takes beside the names of measures.
const FACTS: [&str; 4] = ["name", "device", "op_types", "input_shapes"];

/// The options, checked.
#[derive(Clone, Debug)]
pub struct Request {
    /// Absent for the mean.
    pub step: Option<i64>,
    pub max_depth: u64,
    pub minimums: Vec<(Measure, u64)>,
    pub account: Patterns,
    pub start: Patterns,
    pub trim: Patterns,
    pub show: Patterns,
    pub hide: Patterns,
    pub is_displayed_only: bool,
    /// Absent for the order of names.
    pub order: Option<Measure>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            step: None,
            max_depth: 10_000,
            minimums: Vec::new(),
            account: Patterns::Anything,
            start: Patterns::Anything,
            trim: Patterns::NOTHING,
            show: Patterns::Anything,
            hide: Patterns::NOTHING,
            is_displayed_only: true,
            order: Some(Measure::Micros),
        }
    }
}

impl Request {
    pub fn new(options: &Options) -> Result<Self, Error> {
        selected(options).into_iter().try_for_each(check_column)?;
        let step = options.text(STEP).map_or(Ok(-1), |text| {
            let refusal = || Error::Request(format!("option `step` is a step's number or -1, not `{text}`"));
            text.trim().parse::<i64>().ok().filter(|&step| step >= -1).ok_or_else(refusal)
        })?;
        let default = Self::default();
        Ok(Self {
            step: (step >= 0).then_some(step),
            max_depth: options.number(MAX_DEPTH).unwrap_or(default.max_depth),
            minimums: MINIMUMS.iter().filter_map(|&(measure, it)| Some((measure, options.number(it)?))).collect(),
            account: Patterns::new(options, ACCOUNT, default.account)?,
            start: Patterns::new(options, START, default.start)?,
            trim: Patterns::new(options, TRIM, default.trim)?,
            show: Patterns::new(options, SHOW, default.show)?,
            hide: Patterns::new(options, HIDE, default.hide)?,
            is_displayed_only: options.choice(DISPLAYED_ONLY) == "true",
            order: Measure::ALL.into_iter().find(|measure| measure.name() == options.choice(ORDER)),
        })
    }

    /// Fails if it asks for a step that the graph of the run called `run` does not have.
    pub fn check_step(&self, graph: &Graph, run: &str) -> Result<(), Error> {
        let Some(step) = self.step.filter(|step| graph.steps.binary_search(step).is_err()) else { return Ok(()) };
        let mut known: Vec<_> = graph.steps.iter().take(NAMED_STEPS).map(i64::to_string).collect();
        known.extend(graph.steps.get(NAMED_STEPS..).and_then(<[_]>::last).map(|last| format!("and more up to {last}")));
        let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        Err(Error::Request(format!("{run}: no step {step}; there are {known}")))
    }
}

/// The words of `select`.
pub fn selected(options: &Options) -> Vec<&str> {
    list(options, SELECT).unwrap_or_else(|| vec!["micros", "bytes", "params", "float_ops"])
}

fn check_column(word: &str) -> Result<(), Error> {
    let known: Vec<_> = Measure::ALL.map(Measure::name).into_iter().chain(FACTS).collect();
    let why = match word {
        _ if known.contains(&word) => return Ok(()),
        "tensor_value" => "a profile context holds no variable's value".to_owned(),
        _ => format!("it has: {}", known.join(", ")),
    };
    Err(Error::Request(format!("option `select` has no column `{word}`; {why}")))
}
