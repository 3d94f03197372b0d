//! From the recorder's ids of code and stacks, of which equal ones may have several, to the model's.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use steplens_model::profile::{Code, Function, FunctionId, StackId};
use steplens_recording as wire;

use crate::text::code_text;

#[derive(Default)]
pub struct Stacks {
    pub code: Code,
    /// The records that named code or a stack of which there is no record.
    pub unknown: u64,
    files: HashSet<Arc<str>>,
    functions: HashMap<u32, FunctionId>,
    stacks: HashMap<u32, StackId>,
}

impl Stacks {
    pub fn add_code(&mut self, record: wire::Code) {
        let cut = |text: &'_ str| Arc::<str>::from(code_text(text.as_bytes()));
        let file = self.files.get(record.file.as_str()).cloned().unwrap_or_else(|| cut(&record.file));
        self.files.insert(Arc::clone(&file));
        let function =
            Function { file, name: cut(&record.function), first_line: record.first_line, is_user: record.is_user };
        self.functions.insert(record.id, self.code.function(function));
    }

    pub fn add_stack(&mut self, record: wire::Stack) {
        let function = self.functions.get(&record.code).copied().unwrap_or_else(|| self.lost_function());
        // A forked child still has its parent's frames under its own, and none of them will run again.
        let called = &self.code[function];
        let is_root = &*called.name == "_bootstrap" && called.file.ends_with("multiprocessing/process.py");
        let parent = if is_root { None } else { self.get(record.parent) };
        self.stacks.insert(record.id, self.code.stack(parent, function, record.line));
    }

    /// The time of a stack that was lost with a damaged block is still the thread's, so it gets a stand-in.
    #[inline]
    pub fn get(&mut self, id: u32) -> Option<StackId> {
        (id != 0).then(|| {
            self.stacks.get(&id).copied().unwrap_or_else(|| {
                let function = self.lost_function();
                self.code.stack(None, function, 0)
            })
        })
    }

    fn lost_function(&mut self) -> FunctionId {
        self.unknown += 1;
        self.code.function(Function { file: "<lost>".into(), name: "(lost)".into(), first_line: 0, is_user: false })
    }
}
