//! Finds the instruction that a GPU kernel was generated for, by the kernel's name.
//!
//! A command buffer launches many instructions as one CUDA or HIP graph, and their kernels are then recorded with
//! the buffer's name or with none.

use std::sync::OnceLock;

use foldhash::HashMap;
use steplens_model::Program;

/// For each name of a kernel, its program and its instruction; or none where several have that name.
type Names = HashMap<String, Option<(u64, String)>>;

/// The indexes are made when first needed, as most traces have no command buffers.
pub struct KernelNames<'a> {
    programs: &'a [Program],
    by_program: HashMap<u64, (&'a Program, OnceLock<Names>)>,
    by_module: HashMap<&'a str, OnceLock<Names>>,
    of_all: OnceLock<Names>,
}

impl<'a> KernelNames<'a> {
    pub fn new(programs: &'a [Program]) -> Self {
        Self {
            programs,
            by_program: programs.iter().map(|program| (program.id, (program, OnceLock::new()))).collect(),
            by_module: programs.iter().map(|program| (program.name.as_str(), OnceLock::new())).collect(),
            of_all: OnceLock::new(),
        }
    }

    /// The program and the name of the only instruction that `kernel` can be from, given what its event tells.
    pub fn find(&self, kernel: &str, program_id: Option<u64>, module: Option<&str>) -> Option<(u64, &str)> {
        let names = match (program_id, module) {
            (Some(id), _) => {
                self.by_program.get(&id).map(|(program, names)| names.get_or_init(|| index([*program])))?
            }
            (None, Some(module)) => {
                let programs = self.programs.iter().filter(|program| program.name == module);
                self.by_module.get(module)?.get_or_init(|| index(programs))
            }
            (None, None) => self.of_all.get_or_init(|| index(self.programs)),
        };
        // ROCm adds a suffix, and XLA numbers the further kernels of one instruction.
        let kernel = kernel.strip_suffix(".kd").unwrap_or(kernel);
        let first = || kernel.rsplit_once("__").filter(|(_, number)| number.parse::<u32>().is_ok());
        names.get(kernel).or_else(|| names.get(first()?.0))?.as_ref().map(|(id, name)| (*id, name.as_str()))
    }
}

fn index<'a>(programs: impl IntoIterator<Item = &'a Program>) -> Names {
    let mut names = Names::default();
    for program in programs {
        for name in program.instructions.keys() {
            let kernel = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            names.entry(kernel).and_modify(|only| *only = None).or_insert(Some((program.id, name.clone())));
        }
    }
    names
}
