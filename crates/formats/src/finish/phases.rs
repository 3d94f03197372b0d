//! The events that tell which part of a job is running, by the names that frameworks give them.

use steplens_model::code::module_name;
use steplens_model::{Kind, Label, Trace, jitted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A call of an `nn.Module`.
    Module,
    Backward,
    Optimizer,
    /// A call of a jitted function.
    Program,
    /// A step of a language model's server: `prefill`, `decode` or `mixed`.
    Serving(&'static str),
}

pub fn of_labels(trace: &Trace) -> Vec<Option<Phase>> {
    let phase = |label: &Label| {
        let name = || &trace.catalog[label.name];
        match label.kind {
            Kind::Frame => module_name(name()).map(|_| Phase::Module),
            Kind::Other => jitted::function(name()).map(|_| Phase::Program),
            Kind::Op | Kind::Annotation if name().starts_with("Optimizer.step#") => Some(Phase::Optimizer),
            Kind::Op if label.category.is_some() && is_backward(name()) => Some(Phase::Backward),
            Kind::Annotation => serving(name()).map(Phase::Serving),
            _ => None,
        }
    };
    trace.catalog.labels().iter().map(phase).collect()
}

fn is_backward(op: &str) -> bool {
    op.starts_with("autograd::engine") || op.starts_with("torch::autograd::") || op.contains("Backward")
}

/// SGLang writes `step[DECODE bs=8]`, and vLLM `execute_context_1(512)_generation_7(7)` with the numbers of requests.
fn serving(name: &str) -> Option<&'static str> {
    if let Some(mode) = name.strip_prefix("step[") {
        return Some(match mode.split([' ', ']']).next()? {
            "DECODE" | "TARGET_VERIFY" => "decode",
            "EXTEND" | "SPLIT_PREFILL" => "prefill",
            "MIXED" => "mixed",
            "IDLE" => "idle",
            _ => return None,
        });
    }
    let requests = |phase: &str| {
        let digits = name.strip_prefix("execute")?.split_once(phase)?.1.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<u64>().ok()
    };
    Some(match (requests("_context_").or(requests("_new_"))?, requests("_generation_").or(requests("_cached_"))?) {
        (0, 0) => "idle",
        (0, _) => "decode",
        (_, 0) => "prefill",
        _ => "mixed",
    })
}
