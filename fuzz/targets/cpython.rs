//! The recorder reads an interpreter's memory while that changes, so any bytes may lie at any address.

#![no_main]

use steplens_cpython::{Layout, Memory, Version};

/// The input, over and over, so that every pointer leads somewhere.
struct Repeated<'a>(&'a [u8]);

impl Memory for Repeated<'_> {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let start = address.checked_rem(self.0.len() as u64)? as usize;
        into.iter_mut().zip(self.0[start..].iter().chain(self.0.iter().cycle())).for_each(|(to, from)| *to = *from);
        Some(())
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (memory, minor) = (&Repeated(input), 10 + input.len() as u32 % 5);
    let Ok(layout) = Layout::new(Version(3 << 24 | minor << 16), input.len() as u64, memory) else { return };
    for interpreter in layout.interpreters(memory).take(2) {
        layout.gil(memory, interpreter).and_then(|gil| layout.gil_holder(memory, gil.start));
        for thread in layout.threads(memory, interpreter).take(2) {
            layout.top_frame(memory, thread.address).and_then(|frame| line(&layout, memory, frame));
        }
        layout.modules(memory, interpreter).and_then(|modules| task(&layout, memory, modules));
    }
});

fn line(layout: &Layout, memory: &Repeated<'_>, frame: u64) -> Option<u32> {
    let frame = layout.frame(memory, frame)?;
    let code = layout.code(memory, frame.code)?;
    layout.text(memory, code.name, &mut [0; 300]);
    let (place, mut table) = (layout.bytes(memory, code.line_table)?, [0; 200]);
    memory.read(place.address, &mut table)?;
    layout.line_at(&table, code.first_line, frame.offset)
}

fn task(layout: &Layout, memory: &Repeated<'_>, modules: u64) -> Option<u64> {
    let modules = layout.dict_entries(memory, modules)?;
    let found = layout.find(memory, modules, modules.count.saturating_sub(4), "asyncio");
    let tasks = layout.weak_set_references(memory, found.or(modules.value(memory, 0))?)?;
    let tasks = layout.set_entries(memory, tasks)?;
    let coroutine = layout.referent(memory, tasks.key(memory, tasks.count - 1)?)?;
    Some(layout.suspended(memory, coroutine)?.awaited)
}
