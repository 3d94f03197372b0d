//! Decides what an event is, from its line, its name and its descriptive stats.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use steplens_model::{Catalog, Framework, HloOp, Kind, Label, LabelId, Program};

use super::{Role, Stat, StatSet};
use crate::hlo::KernelNames;

/// TensorFlow starts a step at these where the program marks none. They return at once, so they are no markers.
pub const IMPLICIT_ROOTS: [&str; 4] = ["FunctionRun", "SessionRun", "RunGraph", EXECUTOR];

/// Roots by their name alone, with their levels.
pub const NAMED_ROOTS: [(&str, u64); 3] = [("TraceContext", 1), ("BatchingSessionRun", 1), ("ProcessBatch", 2)];

/// One stretch of work of TensorFlow's executor.
pub const EXECUTOR: &str = "ExecutorState::Process";

/// Begins the name of a call of a function by tf.data.
pub const DATA_FUNCTION: &str = "InstantiatedCapturedFunction::";

const TPU_ENQUEUE: &str = "DoEnqueueProgram";

/// Whether events called `name` have a part in grouping, for which their ids are needed.
pub fn wants_context(name: &str) -> bool {
    IMPLICIT_ROOTS.contains(&name) || is_named_root(name) || name.starts_with(DATA_FUNCTION) || name == TPU_ENQUEUE
}

fn is_named_root(name: &str) -> bool {
    NAMED_ROOTS.iter().any(|&(root, _)| root == name)
}

/// What equal events share. Numbers are kept as their decimal text, since both forms occur.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    pub name: String,
    /// The short name, if there is one.
    pub display_name: String,
    pub traits: StatSet,
    pub stats: BTreeMap<Stat, String>,
}

impl Facts {
    pub fn text(&self, stat: Stat) -> Option<&str> {
        self.stats.get(&stat).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// Program ids use all 64 bits, and are written signed or unsigned.
    fn number(&self, stat: Stat) -> Option<u64> {
        let text = self.text(stat)?;
        text.parse::<i128>()
            .map(|number| number as u64)
            .or_else(|_| text.parse::<f64>().map(|number| number as u64))
            .ok()
    }
}

/// Makes the labels of one file.
pub struct Labeller<'a> {
    programs: HashMap<u64, &'a Program>,
    /// With a device, a host event that names an XLA op only dispatches it.
    has_device: bool,
    kernel_names: KernelNames<'a>,
    /// Whether a command buffer has left some kernel's instruction unknown.
    has_hidden_ops: AtomicBool,
}

impl<'a> Labeller<'a> {
    pub fn new(programs: &'a [Program], has_device: bool) -> Self {
        Self {
            programs: programs.iter().map(|program| (program.id, program)).collect(),
            has_device,
            kernel_names: KernelNames::new(programs),
            has_hidden_ops: AtomicBool::new(false),
        }
    }

    /// What the labels that have been made cannot tell.
    pub fn note(&self) -> Option<String> {
        self.has_hidden_ops.load(Ordering::Relaxed).then(|| {
            "XLA's command buffers hide which instruction some kernels belong to; to see it, record with \
             `XLA_FLAGS=--xla_gpu_enable_command_buffer=`, which turns them off"
                .to_owned()
        })
    }

    pub fn label(&self, role: Role, facts: &Facts, catalog: &mut Catalog) -> LabelId {
        let kind = self.kind(role, facts);
        let is_tpu_op = matches!(role, Role::TpuOps | Role::TpuAsyncOps);
        let name = if is_tpu_op { instruction_name(facts) } else { &facts.name };
        let mut label = Label::new(catalog.text(name), kind);
        label.title = facts.text(Stat::StepName).or(facts.text(Stat::GraphType)).map(|title| catalog.text(title));

        let framework_op = facts.text(Stat::FrameworkOp).filter(|op| !op.starts_with("XlaModule"));
        let mut op = framework_op.or(facts.text(Stat::Name)).or(facts.text(Stat::OldFrameworkOp));
        let hlo_name = match (role, kind) {
            (Role::TpuOps, _) => Some(name),
            (Role::Stream, _) | (Role::Thread, Kind::HloOp) => {
                facts.text(Stat::HloOp).and_then(|op| op.rsplit("::").next())
            }
            _ => None,
        };
        let recovered = if kind == Kind::Kernel { self.recover(hlo_name, facts) } else { None };
        if let Some(hlo_name) = recovered.map(|(_, name)| name).or(hlo_name) {
            let program_id = recovered.map(|(id, _)| id).or(facts.number(Stat::ProgramId));
            let program = program_id.and_then(|id| self.programs.get(&id));
            let instruction = program.and_then(|program| program.instructions.get(hlo_name));
            op = instruction.and_then(|instruction| instruction.op.as_deref()).filter(|_| !is_tpu_op).or(op);
            let mut text = |stat, fallback: Option<&str>| facts.text(stat).or(fallback).map(|text| catalog.text(text));
            let hlo = HloOp {
                program_id,
                module: text(Stat::HloModule, program.map(|program| program.name.as_str())),
                category: text(Stat::HloCategory, instruction.map(|instruction| instruction.category.as_str())),
                source: text(Stat::Source, instruction.and_then(|instruction| instruction.source.as_deref())),
                // `flops` is scaled to the device's preferred precision; `model_flops` is the plain count.
                flops: facts.number(Stat::ModelFlops).filter(|&flops| flops > 0).or(facts.number(Stat::Flops)),
                bytes: facts.number(Stat::Bytes),
                name: catalog.text(hlo_name),
            };
            label.hlo = Some(catalog.hlo_op(hlo));
        }
        label.op = op.filter(|_| role != Role::Thread || label.hlo.is_some()).map(|op| catalog.text(op));
        catalog.label(label)
    }

    /// The program and the instruction of a kernel that a command buffer launched, if its name tells.
    fn recover(&self, recorded: Option<&str>, facts: &Facts) -> Option<(u64, &str)> {
        let (program_id, module) = (facts.number(Stat::ProgramId), facts.text(Stat::HloModule));
        let is_buffered = match recorded {
            Some(name) => name.starts_with("command_buffer"),
            None => facts.number(Stat::Graph).is_some_and(|graph| graph != 0) && !self.programs.is_empty(),
        };
        if !is_buffered && (recorded.is_some() || (program_id.is_none() && module.is_none())) {
            return None;
        }
        let found = self.kernel_names.find(&facts.name, program_id, module);
        if found.is_none() {
            self.has_hidden_ops.store(true, Ordering::Relaxed);
        }
        found
    }

    fn kind(&self, role: Role, facts: &Facts) -> Kind {
        match role {
            Role::Thread => self.host_kind(facts),
            Role::Stream => device_kind(facts),
            Role::TpuOps | Role::TpuAsyncOps => Kind::HloOp,
            Role::TpuModules => Kind::Module,
            Role::TpuSteps => Kind::Step,
            Role::Derived => Kind::Derived,
            Role::DeviceDetail | Role::Foreign => Kind::Other,
        }
    }

    fn host_kind(&self, facts: &Facts) -> Kind {
        let (name, traits) = (facts.name.as_str(), facts.traits);
        let is_marked =
            traits.has(Stat::RootLevel) || traits.has(Stat::StepNumber) || facts.text(Stat::StepName).is_some();
        match name {
            _ if (is_marked && !IMPLICIT_ROOTS.contains(&name)) || is_named_root(name) => Kind::Step,
            "MemoryAllocation" | "MemoryDeallocation" => Kind::Memory,
            TPU_ENQUEUE => Kind::Launch,
            _ if name.starts_with('$') => Kind::Frame,
            _ if name.starts_with("ThreadpoolListener::") => Kind::Profiler,
            _ if name.starts_with("Iterator::") => Kind::Input,
            // CUPTI's collector names a launch after its kernel, and other calls after the API.
            _ if traits.has(Stat::Correlation) => {
                let is_api = ["cuda", "cu", "hip"].iter().any(|api| name.strip_prefix(api).is_some_and(starts_upper));
                let is_launch = if is_api { name.contains("Launch") } else { device_kind(facts) == Kind::Kernel };
                if is_launch { Kind::Launch } else { Kind::Runtime }
            }
            _ if facts.text(Stat::HloOp).is_some() && !self.has_device => Kind::HloOp,
            _ if is_tensorflow_op(name) => Kind::Op,
            _ => Kind::Other,
        }
    }
}

fn device_kind(facts: &Facts) -> Kind {
    let starts = |prefix: &str| facts.name.get(..prefix.len()).is_some_and(|head| head.eq_ignore_ascii_case(prefix));
    match facts.traits {
        traits if traits.has(Stat::KernelDetails) => Kind::Kernel,
        traits if traits.has(Stat::FillDetails) || starts("Memset") => Kind::Fill,
        traits if traits.has(Stat::CopyDetails) || starts("Memcpy") => Kind::Copy,
        _ => Kind::Kernel,
    }
}

/// A TPU op's name is its whole HLO text, `%name = shape opcode(...)`.
fn instruction_name(facts: &Facts) -> &str {
    let from_text = facts.name.strip_prefix('%').and_then(|text| text.split(' ').next());
    from_text.unwrap_or(if facts.display_name.is_empty() { &facts.name } else { &facts.display_name })
}

fn starts_upper(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase())
}

/// `<path>:<Type>`, as opposed to a C++ name or a message.
fn is_tensorflow_op(name: &str) -> bool {
    name.split_once(':').is_some_and(|(path, kind)| {
        let is_type = (starts_upper(kind) || kind.starts_with('_'))
            && kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_type && !path.is_empty() && !path.contains(' ')
    })
}

/// The front end, from the events that only it writes.
pub fn framework(catalog: &Catalog) -> Framework {
    let names = || catalog.labels().iter().map(|label| (&catalog[label.name], label.kind));
    if names().any(|(name, _)| name.starts_with("PjitFunction") || name.starts_with("jit_")) {
        Framework::Jax
    } else if names().any(|(name, kind)| kind == Kind::Op || name == EXECUTOR) {
        Framework::TensorFlow
    } else {
        Framework::Xla
    }
}
