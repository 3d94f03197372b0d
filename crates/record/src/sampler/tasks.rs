//! Finds where a process's asyncio tasks wait. A suspended task is on no thread's stack.

use foldhash::HashMap;
use steplens_cpython::{Entries, Memory};
use steplens_recording::Await;

use super::functions::Functions;
use super::interpreter::Interpreter;
use super::snapshot::Call;
use crate::journal::Journal;
use crate::system::image::images;
use crate::system::remote::Paged;

/// Of more tasks, an evenly spread part is looked at.
const MOST_LOOKS: usize = 256;
const MOST_TASKS: usize = 1 << 20;
const DEEPEST: usize = 128;
/// A task's coroutine lies within this many words of its start.
const TASK_WORDS: u64 = 24;

/// Where asyncio keeps its tasks.
#[derive(Debug)]
enum Register {
    /// A set of weak references.
    Set(u64),
    /// From 3.14 on, a ring for each thread: the offsets of its head in a thread state, and of its node in a task.
    Rings { head: u64, node: u64 },
}

#[derive(Debug, Default)]
pub struct Tasks {
    register: Option<Register>,
    /// `sys.modules` as far as it has been searched.
    searched: Option<Entries>,
    module: Option<u64>,
}

impl Tasks {
    /// Books the time from `since` to `now`.
    pub fn look(
        &mut self,
        python: &Interpreter,
        (pid, process): (u32, u32),
        (since, now): (u64, u64),
        functions: &mut Functions,
        journal: &mut Journal,
    ) -> Option<()> {
        let main = python.layout.interpreters(&python.memory).last()?;
        if self.register.is_none() {
            self.register = self.find_register(python, pid, main);
        }
        let tasks = self.register.as_ref()?.tasks(python, main)?;
        let (stride, mut counts) = (tasks.len().div_ceil(MOST_LOOKS).max(1), HashMap::<u32, u32>::default());
        for &task in tasks.iter().skip(now as usize % stride).step_by(stride) {
            let calls = chain(python, task);
            let stack = calls.iter().try_fold(0, |parent, &call| functions.extend(python, parent, call, journal));
            if let Some(stack) = stack.filter(|&stack| stack != 0) {
                *counts.entry(stack).or_default() += stride as u32;
            }
        }
        let record = |(stack, tasks)| Await { process, stack, tasks, start_ns: since, duration_ns: now - since };
        journal.batch.awaits.extend(counts.into_iter().map(record));
        Some(())
    }

    fn find_register(&mut self, python: &Interpreter, pid: u32, interpreter: u64) -> Option<Register> {
        let Interpreter { layout, memory, .. } = python;
        if self.module.is_none() {
            let modules = layout.dict_entries(memory, layout.modules(memory, interpreter)?)?;
            let searched = self.searched.replace(modules).filter(|searched| searched.address == modules.address);
            self.module = layout.find(memory, modules, searched.map_or(0, |searched| searched.count), "asyncio.tasks");
        }
        // The module's last function shows that it has been imported to its end.
        let module = self.module.filter(|&module| layout.global(memory, module, "_unregister_task").is_some())?;
        if layout.minor() >= 14 {
            let images = images(pid).ok()?;
            let may_have = |name: &str| name.starts_with("_asyncio.") || name.starts_with("libpython");
            let table =
                images.iter().filter(|image| image.is_executable || may_have(image.name())).find_map(|image| {
                    Some(image.range.start.wrapping_add(*image.locate(&[".AsyncioDebug"])?.values().next()?))
                })?;
            return Some(Register::Rings { node: memory.word(table, 6 * 8)?, head: memory.word(table, 12 * 8)? });
        }
        let weak_set =
            layout.global(memory, module, if layout.minor() < 12 { "_all_tasks" } else { "_scheduled_tasks" })?;
        let set = layout.weak_set_references(memory, weak_set)?;
        (layout.type_of(memory, set)? == python.types.set).then_some(Register::Set(set))
    }
}

impl Register {
    fn tasks(&self, python: &Interpreter, interpreter: u64) -> Option<Vec<u64>> {
        let Interpreter { layout, memory, .. } = python;
        Some(match *self {
            Self::Set(set) => {
                let (entries, pages) = (layout.set_entries(memory, set)?, Paged::new(memory));
                let references = (0..entries.count).filter_map(|index| entries.key(&pages, index));
                references.filter_map(|reference| layout.referent(memory, reference)).take(MOST_TASKS).collect()
            }
            Self::Rings { head, node } => {
                let ring = |head: u64| {
                    let nodes = std::iter::successors(memory.word(head, 0), |&node| memory.word(node, 0));
                    nodes.take_while(move |&next| next != head && next != 0).map(move |next| next.wrapping_sub(node))
                };
                let heads = layout.threads(memory, interpreter).map(|thread| thread.address.wrapping_add(head));
                heads.flat_map(ring).take(MOST_TASKS).collect()
            }
        })
    }
}

/// The coroutines of a task that is not running, outermost first.
fn chain(python: &Interpreter, task: u64) -> Vec<Call> {
    let Interpreter { layout, memory, types, .. } = python;
    let (fields, is) = (Paged::new(memory), |object, wanted| layout.type_of(memory, object) == Some(wanted));
    // Its offset changes between patch releases, but a task holds only one coroutine.
    let coroutine =
        (2..TASK_WORDS).map_while(|word| fields.word(task, word * 8)).find(|&field| is(field, types.coroutine));
    let first = coroutine.and_then(|coroutine| layout.suspended(memory, coroutine));
    let awaited = std::iter::successors(first, |outer| {
        let can_suspend = is(outer.awaited, types.coroutine) || is(outer.awaited, types.generator);
        can_suspend.then(|| layout.suspended(memory, outer.awaited))?
    });
    awaited.take(DEEPEST).map(|it| Call { frame: 0, code: it.frame.code, offset: it.frame.offset }).collect()
}
