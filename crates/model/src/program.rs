//! Compiled XLA programs that a trace embeds.

use std::fmt;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use crate::heap;
use crate::hlo::{Frame, Module, Node, Stacks};

type Decode = Box<dyn FnOnce() -> Result<Module, String> + Send>;

/// One compiled module. Clones are cheap, and share what any of them decodes.
#[derive(Clone)]
pub struct Program {
    /// The id that events refer to. One module name can have many.
    pub id: u64,
    /// The module's name.
    pub name: String,
    /// Its instructions, fused ones included, by name.
    pub instructions: Arc<HashMap<String, Instruction>>,
    stacks: Arc<Stacks>,
    module: Arc<LazyLock<Result<Module, String>, Decode>>,
    module_bytes: usize,
}

/// What is known of an instruction without decoding its whole [`Module`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Instruction {
    /// XLA's category, such as `loop fusion` or `all-reduce`.
    pub category: String,
    /// The framework op that it came from.
    pub op: Option<String>,
    /// That op's type, which TensorFlow and PyTorch/XLA record.
    pub op_type: Option<String>,
    /// `file:line` of the code that it came from.
    pub source: Option<String>,
    /// The instruction that stands for all that are compiled to the same code as this one.
    pub deduplicated_name: Option<String>,
    /// The innermost frame of its stack in the program's [`Stacks`].
    pub frame: Option<u32>,
}

impl Program {
    /// `decode` is run when the whole module is first asked for. Its error says what is wrong with the module.
    pub fn new(
        id: u64,
        name: String,
        instructions: HashMap<String, Instruction>,
        stacks: Arc<Stacks>,
        decode: impl FnOnce() -> Result<Module, String> + Send + 'static,
    ) -> Self {
        let module = Arc::new(LazyLock::new(Box::new(decode) as Decode));
        Self { id, name, instructions: Arc::new(instructions), stacks, module, module_bytes: 0 }
    }

    /// Counts `bytes` more of memory, which its decoder holds or will take.
    pub fn holding(self, bytes: usize) -> Self {
        Self { module_bytes: bytes, ..self }
    }

    /// Roughly the memory in use.
    pub(crate) fn heap_bytes(&self) -> usize {
        let of_instruction = |(name, it): (&String, &Instruction)| {
            let others = [&it.op, &it.op_type, &it.source, &it.deduplicated_name].into_iter().flatten();
            heap::of_texts([name, &it.category].into_iter().chain(others))
        };
        let Stacks { files, functions, entries } = &*self.stacks;
        let stacks = heap::of_texts(files.iter().chain(functions)) + heap::of_list(functions) + heap::of_list(entries);
        let instructions =
            heap::of_map(&self.instructions) + self.instructions.iter().map(of_instruction).sum::<usize>();
        size_of::<Self>() + instructions + stacks + self.module_bytes
    }

    /// `name(id)`, by which XLA tells programs apart.
    pub fn title(&self) -> String {
        format!("{}({})", self.name, self.id)
    }

    /// The whole module, or a warning for the user.
    pub fn module(&self) -> Result<&Module, String> {
        let warning = |fault| format!("the HLO of module {} is malformed: {fault}", self.title());
        LazyLock::force(&self.module).as_ref().map_err(warning)
    }

    /// The Python stack that made the instruction `name`, innermost first. Older programs have one frame at most.
    pub fn stack(&self, name: &str) -> Vec<Frame<'_>> {
        let Some(instruction) = self.instructions.get(name) else { return Vec::new() };
        let mut stack: Vec<_> = self.stacks.walk(instruction.frame).collect();
        if stack.is_empty() {
            let place = instruction.source.as_deref().and_then(|source| source.rsplit_once(':'));
            stack.extend(place.and_then(|(file, line)| Some(Frame { file, line: line.parse().ok()?, function: None })));
        }
        stack
    }

    /// The instructions directly inside the fusion `name`, without its parameters. Other instructions have none.
    pub fn fused(&self, name: &str) -> Vec<&Node> {
        let Ok(module) = self.module() else { return Vec::new() };
        let fusion = module.find(name).map(|id| &module[id]).filter(|node| node.opcode == "fusion");
        let inside = fusion.and_then(|fusion| fusion.called.first()).into_iter().flat_map(|&id| &module[id].nodes);
        inside.map(|&id| &module[id]).filter(|node| node.opcode != "parameter").collect()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title())
    }
}
