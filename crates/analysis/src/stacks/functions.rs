//! The function that a frame's name stands for, and whose code that is.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::{Frame, Owner, UserCode, file_name, module_name};
use steplens_model::profile::{self, Profile};

use crate::{Error, Measure, Query, names};

/// A node of a call graph: a function, a module's class, an op or a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    /// Without its place.
    pub name: String,
    /// As the frame has it.
    pub file: Option<String>,
    /// Where it begins, if that is known; or the running line, if lines are kept apart.
    pub line: Option<u32>,
}

impl Function {
    /// `file:line`, or only the file.
    pub fn source(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }
}

/// What a run's ranks know of their code.
pub struct RunCode(Vec<(UserCode, Option<Arc<Profile>>)>);

impl RunCode {
    pub fn of(query: &Query<'_>) -> Result<Self, Error> {
        query.summarize(|view| (UserCode::of(&view.trace.catalog), view.trace.profile.clone())).map(Self)
    }

    /// Gives the function of a frame of `measure`. With `by_line`, each running line stands for itself.
    pub fn reader(&self, measure: &Measure, by_line: bool) -> impl Fn(&str) -> (Function, Option<Owner>) {
        // A sampled frame is named by the end of its path and by its running line, which tell neither whether it was
        // installed nor which of the file's functions of that name it is.
        let mut sampled: HashMap<(&str, &str, u32), &profile::Function> = HashMap::default();
        for code in self.0.iter().flat_map(|(_, profile)| profile).map(|profile| &profile.code) {
            for (function, running) in code.stacks().iter().map(|stack| (&code[stack.function], stack.line)) {
                let keys =
                    [running, function.first_line].map(|line| (file_name(&function.file), &*function.name, line));
                sampled.extend(keys.map(|key| (key, function)));
            }
        }
        let keeps_line = by_line || measure.place().is_some();
        move |name| {
            let Some(Frame { file, line, function }) = Frame::parse(name) else { return without_place(name) };
            let known = sampled.get(&(file_name(file), function, line));
            let by_path = || self.0.first().map_or_else(|| Owner::of_path(file), |(code, _)| code.owner(file));
            let owner = (file.ends_with(".py") || file.starts_with('<')).then(|| match known {
                Some(known) if known.is_user => Owner::User,
                Some(_) => by_path().min(Owner::Package),
                None => by_path(),
            });
            let line = if keeps_line { Some(line) } else { known.map(|known| known.first_line) };
            let (name, file) = (names::demangle(function).into_owned(), (!file.is_empty()).then(|| file.to_owned()));
            (Function { name, file, line: line.filter(|&line| line > 0) }, owner)
        }
    }
}

fn without_place(name: &str) -> (Function, Option<Owner>) {
    // A model has each class many times, and all its instances call the same things.
    let instance = module_name(name).and_then(|_| name.rsplit_once('_'));
    let class = instance.filter(|(_, number)| number.parse::<u32>().is_ok()).map(|(class, _)| class);
    let is_built_in = name.starts_with("<built-in ") || name.starts_with('$');
    let name = class.map_or_else(|| names::of_call(name), str::to_owned);
    (Function { name, file: None, line: None }, is_built_in.then_some(Owner::Framework))
}
