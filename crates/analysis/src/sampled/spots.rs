//! The row that a stack is charged to.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use steplens_model::code::is_comprehension;
use steplens_model::profile::{Code, Function, StackId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Line,
    Function,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Spot {
    /// In Python, with none of the user's frames on the stack.
    Library,
    /// On a thread without a Python frame.
    NoFrame,
    /// A file and a line. By function, that is its first line, and its name tells it from others that begin there.
    At(Arc<str>, u32, Option<Arc<str>>),
}

impl Spot {
    pub fn of(function: &Function, line: u32, by: By) -> Self {
        match by {
            By::Line => Self::At(Arc::clone(&function.file), line, None),
            By::Function => Self::At(Arc::clone(&function.file), function.first_line, Some(Arc::clone(&function.name))),
        }
    }

    pub fn place(&self) -> Option<(&str, u32)> {
        if let Self::At(file, line, _) = self { Some((file, *line)) } else { None }
    }
}

/// The stack of the function that a statement is written in, which for a comprehension is one of its callers.
pub fn written_in(code: &Code, statement: StackId) -> StackId {
    const DEEPEST: usize = 8;
    let is_function = |stack: &StackId| !is_comprehension(code.frame(*stack).function);
    let in_file =
        code.callers(statement).take(DEEPEST).take_while(|&it| code.frame(it).file == code.frame(statement).file);
    // A generator may be run by another function than the one that it is written in.
    let is_around = |&stack: &StackId| {
        code.frame(statement).function != "<genexpr>"
            || (code[code[stack].function].first_line..=code[stack].line)
                .contains(&code[code[statement].function].first_line)
    };
    { in_file }.find(is_function).filter(is_around).unwrap_or(statement)
}

/// Of two functions that share a line, whether `name` is the better one to call it by.
pub fn is_better_name(name: &str, other: &str) -> bool {
    let standing = |name: &str| !name.is_empty() && !matches!(name, "<lambda>" | "<genexpr>");
    (standing(name), other) > (standing(other), name)
}

/// Numbers the spots as they are met, so that a sample costs no hashing of text.
pub struct Spots<'a> {
    code: &'a Code,
    by: By,
    /// With the name of each one's function.
    pub all: IndexMap<Spot, Arc<str>, foldhash::fast::RandomState>,
    known: HashMap<StackId, usize>,
}

impl<'a> Spots<'a> {
    pub const LIBRARY: usize = 0;
    pub const NO_FRAME: usize = 1;

    pub fn new(code: &'a Code, by: By) -> Self {
        let all = [(Spot::Library, "".into()), (Spot::NoFrame, "(threads without a Python frame)".into())];
        Self { code, by, all: all.into_iter().collect(), known: HashMap::default() }
    }

    #[inline]
    pub fn of(&mut self, stack: Option<StackId>) -> usize {
        let Some(stack) = stack else { return Self::NO_FRAME };
        let Some(statement) = self.code[stack].user else { return Self::LIBRARY };
        self.known.get(&statement).copied().unwrap_or_else(|| {
            let function = &self.code[self.code[written_in(self.code, statement)].function];
            let position = self.at(function, self.code[statement].line);
            self.known.insert(statement, position);
            position
        })
    }

    pub fn at(&mut self, function: &Function, line: u32) -> usize {
        let entry = self.all.entry(Spot::of(function, line, self.by));
        let position = entry.index();
        let name = entry.or_insert_with(|| Arc::clone(&function.name));
        if is_better_name(&function.name, name) {
            *name = Arc::clone(&function.name);
        }
        position
    }
}
