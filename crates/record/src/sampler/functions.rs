//! Turns a process's frames into the recording's stacks.

use foldhash::HashMap;
use steplens_cpython::{Code, Memory};

use super::interpreter::Interpreter;
use super::snapshot::Call;
use crate::journal::Journal;

const MOST_FUNCTIONS: usize = 20_000;
const LARGEST_LINE_TABLE: u64 = 16 << 20;

#[derive(Debug)]
pub struct Function {
    /// A code object can be freed and another made in its place, so this is compared at each use.
    object: Code,
    /// None for the code with which the interpreter calls `__init__`, which is no function of the program.
    id: Option<u32>,
    line_table: Vec<u8>,
    pub file: String,
    pub name: String,
    pub is_user: bool,
}

/// The functions of one process, by the address of their code.
#[derive(Debug, Default)]
pub struct Functions {
    known: HashMap<u64, Function>,
    /// Whether the main loop of a `DataLoader`'s worker is among them.
    pub has_loader_loop: bool,
}

impl Function {
    /// A module's code is freed once it has run, and the next often gets its addresses, even that of its file's name.
    fn is_replaced(&self, python: &Interpreter) -> bool {
        self.name == "<module>" && python.text(self.object.file).is_none_or(|file| file != self.file)
    }
}

impl Functions {
    pub fn get(&mut self, python: &Interpreter, address: u64, journal: &mut Journal) -> Option<&Function> {
        let read = || python.layout.code(&python.memory, address).filter(|code| code.type_object == python.types.code);
        let object = read()?;
        if self.known.get(&address).is_none_or(|known| known.object != object || known.is_replaced(python)) {
            // The code of a module is freed as soon as it has run, which may be while it is read. A loop can even put
            // like code in the same place again, so the names have to be found the same twice.
            let names = || {
                let names = (python.text(object.file)?, python.text(object.name)?);
                (read()? == object && python.layout.is_alive(&python.memory, address)).then_some(names)
            };
            let (file, name) = names()?;
            let table = python.layout.bytes(&python.memory, object.line_table)?;
            let mut line_table = vec![0; (table.length <= LARGEST_LINE_TABLE).then_some(table.length as usize)?];
            python.memory.read(table.address, &mut line_table)?;
            names().filter(|again| (&again.0, &again.1) == (&file, &name))?;
            if self.known.len() >= MOST_FUNCTIONS {
                self.known.clear();
            }
            self.has_loader_loop |= name == "_worker_loop" && file.ends_with("/worker.py");
            let id = (file != "__init__").then(|| journal.code(&file, &name, object.first_line));
            self.known
                .insert(address, Function { object, id, line_table, is_user: journal.is_user(&file), file, name });
        }
        self.known.get(&address)
    }

    /// The stack in which `parent` makes `call`.
    pub fn extend(&mut self, python: &Interpreter, parent: u32, call: Call, journal: &mut Journal) -> Option<u32> {
        let function = self.get(python, call.code, journal)?;
        let Some(code) = function.id else { return Some(parent) };
        // Some tools strip the table, and then the function's first line is all that can be told.
        let line = match function.line_table.as_slice() {
            [] => function.object.first_line,
            table => python.layout.line_at(table, function.object.first_line, call.offset)?,
        };
        Some(journal.stack(parent, code, line))
    }
}

/// A thread's last stack. Most of the next is the same, and need not be looked up again.
#[derive(Debug, Default)]
pub struct LastStack(Vec<(Call, u32)>);

impl LastStack {
    /// The id of `calls`, or of as many of the outer ones as still exist; and whether that is all of them.
    pub fn update(
        &mut self,
        calls: &[Call],
        python: &Interpreter,
        functions: &mut Functions,
        journal: &mut Journal,
    ) -> (u32, bool) {
        let is_kept = |call: &Call| functions.known.get(&call.code).is_some_and(|it| !it.is_replaced(python));
        let same = self.0.iter().zip(calls).take_while(|((last, _), call)| last == *call && is_kept(call)).count();
        self.0.truncate(same);
        let mut stack = self.0.last().map_or(0, |&(_, stack)| stack);
        for &call in &calls[same..] {
            let Some(longer) = functions.extend(python, stack, call, journal) else { return (stack, false) };
            stack = longer;
            self.0.push((call, stack));
        }
        (stack, true)
    }
}
