//! The Python stacks of a program's instructions, as one tree.

/// A call on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// The path as the job saw it.
    pub file: &'a str,
    /// Counts from 1.
    pub line: u32,
    /// The function's name.
    pub function: Option<&'a str>,
}

/// A frame as it is stored. Each number but `line` is a position in a list of [`Stacks`].
#[derive(Clone, Copy, Debug, Default)]
pub struct StackEntry {
    /// Its file.
    pub file: Option<u32>,
    /// Its line.
    pub line: u32,
    /// Its function.
    pub function: Option<u32>,
    /// The frame that called it.
    pub caller: Option<u32>,
}

/// The frames that a program's instructions share.
#[derive(Clone, Debug, Default)]
pub struct Stacks {
    /// Paths.
    pub files: Vec<String>,
    /// Names of functions.
    pub functions: Vec<String>,
    /// Each comes after its caller.
    pub entries: Vec<StackEntry>,
}

impl Stacks {
    /// From `innermost` outwards. A stack ends at a frame that is missing or out of order, so it cannot loop.
    pub fn walk(&self, innermost: Option<u32>) -> impl Iterator<Item = Frame<'_>> {
        let caller = |&at: &u32| self.entries.get(at as usize)?.caller.filter(|&caller| caller < at);
        std::iter::successors(innermost, caller).map_while(|at| {
            let entry = self.entries.get(at as usize)?;
            let function = entry.function.and_then(|function| self.functions.get(function as usize));
            let file = self.files.get(entry.file? as usize)?;
            Some(Frame { file, line: entry.line, function: function.map(String::as_str) })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_goes_outwards_and_ends_at_a_loop() {
        let entry = |line, caller| StackEntry { file: Some(0), line, function: None, caller };
        let entries = vec![entry(10, Some(2)), entry(20, None), entry(30, Some(0))];
        let stacks = Stacks { files: vec!["model.py".to_owned()], functions: Vec::new(), entries };
        assert_eq!(stacks.walk(Some(2)).map(|frame| frame.line).collect::<Vec<_>>(), [30, 10]);
        assert_eq!(stacks.walk(Some(3)).count(), 0);
    }
}
