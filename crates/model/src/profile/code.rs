//! Functions, the stacks that they form, and their text. Each is stored once.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Purpose;
use crate::code::{Frame, imported_path};

/// A handle on a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

/// A handle on a [`Stack`]. A caller's is less than its callee's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StackId(std::num::NonZeroU32);

impl StackId {
    /// Its position in [`Code::stacks`].
    #[inline]
    pub fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// A Python function.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Function {
    /// As the interpreter has it.
    pub file: Arc<str>,
    /// Without its class; empty if it is unknown.
    pub name: Arc<str>,
    /// Where it begins; 0 if that is unknown.
    pub first_line: u32,
    /// Whether time is charged to it.
    pub is_user: bool,
}

/// A running line, and the calls that led to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    /// The stack of its caller.
    pub parent: Option<StackId>,
    /// The function that the line is in.
    pub function: FunctionId,
    /// The line; 0 if it is unknown.
    pub line: u32,
    /// How many callers it has.
    pub depth: u32,
    /// The innermost of it and its callers that is the user's, which is charged for it.
    pub user: Option<StackId>,
    /// What its frames tell of the work.
    pub purpose: Purpose,
}

/// The code that a file's samples refer to. Index it with any of its handles.
#[derive(Clone, Debug, Default)]
pub struct Code {
    functions: Vec<(Function, Purpose)>,
    function_ids: HashMap<Function, FunctionId>,
    stacks: Vec<Stack>,
    stack_ids: HashMap<(Option<StackId>, FunctionId, u32), StackId>,
    home: Option<String>,
    source_bytes: usize,
    /// Each file's text, and where its lines begin.
    sources: BTreeMap<String, (String, Vec<usize>)>,
}

impl Code {
    /// The handle on `function`.
    pub fn function(&mut self, function: Function) -> FunctionId {
        *self.function_ids.entry(function).or_insert_with_key(|function| {
            if function.is_user && function.file.starts_with('/') {
                let home = self.home.as_deref().unwrap_or(&function.file);
                let shared = home.bytes().zip(function.file.bytes()).take_while(|(a, b)| a == b).count();
                let end = home.as_bytes()[..shared].iter().rposition(|&byte| byte == b'/').map_or(0, |last| last + 1);
                self.home = Some(home[..end].to_owned());
            }
            self.functions.push((function.clone(), Purpose::of(function)));
            FunctionId((self.functions.len() - 1) as u32)
        })
    }

    /// The handle on a line of `function`, called from `parent`.
    pub fn stack(&mut self, parent: Option<StackId>, function: FunctionId, line: u32) -> StackId {
        *self.stack_ids.entry((parent, function, line)).or_insert_with(|| {
            let id = StackId(std::num::NonZeroU32::MIN.saturating_add(self.stacks.len() as u32));
            let (above, (called, own)) =
                (parent.map(|parent| self.stacks[parent.position()]), &self.functions[function.0 as usize]);
            self.stacks.push(Stack {
                parent,
                function,
                line,
                depth: above.map_or(0, |above| above.depth + 1),
                user: if called.is_user { Some(id) } else { above.and_then(|above| above.user) },
                purpose: above.map_or(*own, |above| above.purpose.calling(*own, called.is_user)),
            });
            id
        })
    }

    /// Keeps the text of a file. The first text of a path holds.
    pub fn add_source(&mut self, path: String, text: String) {
        self.sources.entry(path).or_insert_with(|| {
            self.source_bytes += text.len();
            let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1)).collect();
            (text, starts)
        });
    }

    /// Every function.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().map(|(function, _)| function)
    }

    /// Every stack, in the order of their handles.
    pub fn stacks(&self) -> &[Stack] {
        &self.stacks
    }

    /// The handle on every stack.
    pub fn ids(&self) -> impl Iterator<Item = StackId> {
        self.stack_ids.values().copied()
    }

    /// A stack and its callers, from the inside out.
    pub fn callers(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        std::iter::successors(Some(stack), |&stack| self[stack].parent)
    }

    /// The place at which a stack is running.
    pub fn frame(&self, stack: StackId) -> Frame<'_> {
        let function = &self[self[stack].function];
        Frame { file: &function.file, line: self[stack].line, function: &function.name }
    }

    /// The function and the line that a picture tells frames apart by: the running line in the user's code, and the
    /// first line elsewhere.
    #[inline]
    pub fn shown(&self, stack: StackId) -> (FunctionId, u32) {
        let Stack { function, line, user, .. } = self[stack];
        (function, if user == Some(stack) { line } else { self[function].first_line })
    }

    /// What a picture calls a frame: `train.py(12): main`, with its path from the folder that it was imported from.
    pub fn name(&self, stack: StackId) -> String {
        let (function, line) = self.shown(stack);
        let Function { file, name, is_user, .. } = &self[function];
        let own = || file.strip_prefix(self.home.as_deref().filter(|_| *is_user)?);
        match (imported_path(file).or_else(own).unwrap_or(file), line) {
            ("", _) => name.to_string(),
            (file, 0) => format!("{file}: {name}"),
            (file, line) => format!("{file}({line}): {name}"),
        }
    }

    /// The folder that holds all of the user's files, with its last `/`; empty if there is none.
    pub fn home(&self) -> &str {
        self.home.as_deref().unwrap_or_default()
    }

    /// The path and the text of each file that the profile holds.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sources.iter().map(|(path, (text, _))| (path.as_str(), text.as_str()))
    }

    /// The text of the file at `path`, as [`Function::file`] has it.
    pub fn source(&self, path: &str) -> Option<&str> {
        Some(&self.sources.get(path)?.0)
    }

    /// The text of a line, from 1, without the space around it.
    pub fn line_text(&self, path: &str, line: u32) -> Option<&str> {
        let (text, starts) = self.sources.get(path)?;
        let start = *starts.get((line as usize).checked_sub(1)?)?;
        Some(text[start..starts.get(line as usize).copied().unwrap_or(text.len())].trim()).filter(|it| !it.is_empty())
    }

    /// Roughly the memory in use.
    pub fn heap_bytes(&self) -> usize {
        self.functions.len() * 256 + self.stacks.len() * 64 + self.source_bytes
    }
}

impl Index<FunctionId> for Code {
    type Output = Function;

    #[inline]
    fn index(&self, FunctionId(id): FunctionId) -> &Function {
        &self.functions[id as usize].0
    }
}

impl Index<StackId> for Code {
    type Output = Stack;

    #[inline]
    fn index(&self, id: StackId) -> &Stack {
        &self.stacks[id.position()]
    }
}
