//! The function that a frame's name stands for, and whose code that is.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::{Frame, Owner, UserCode, module_name};
use steplens_model::profile::{self, Profile};

use crate::{Error, Measure, Query, names};

/// A node of a call graph: a function, a module's class, an op or a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function {
    /// Without its place.
    pub name: String,
    /// As the run has it.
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
        query.gather(|view| (UserCode::of(&view.trace.catalog), view.trace.profile.clone())).map(Self)
    }

    /// Gives the function of a frame of `measure`. With `by_line`, each running line stands for itself.
    pub fn reader(&self, measure: &Measure, by_line: bool) -> impl Fn(&str) -> (Function, Option<Owner>) {
        // A sampled frame is named by the end of its path and by its running line, which tell neither whether it was
        // installed nor which of the file's functions of that name it is.
        let mut sampled: HashMap<String, (&profile::Function, u32)> = HashMap::default();
        for code in self.0.iter().flat_map(|(_, profile)| profile).map(|profile| &profile.code) {
            let shown: HashMap<_, _> = code.ids().map(|stack| (code.shown(stack), stack)).collect();
            sampled.extend(shown.into_iter().map(|((it, line), stack)| (code.name(stack), (&code[it], line))));
        }
        let is_traced = measure.place().is_some();
        move |name| {
            let known = sampled.get(name).filter(|_| !is_traced);
            let Frame { file, line, function } = match (known, Frame::parse(name)) {
                (Some(&(it, line)), _) => {
                    Frame { file: &it.file, line: if by_line { line } else { it.first_line }, function: &it.name }
                }
                // A traced call gives the line on which its function begins.
                (None, Some(frame)) => Frame { line: if by_line || is_traced { frame.line } else { 0 }, ..frame },
                (None, None) => return without_place(name),
            };
            let by_path = || self.0.first().map_or_else(|| Owner::of_path(file), |(code, _)| code.owner(file));
            let owner = (file.ends_with(".py") || file.starts_with('<')).then(|| match known {
                Some((it, _)) if it.is_user => Owner::User,
                Some(_) => by_path().min(Owner::Package),
                None => by_path(),
            });
            let (name, file) = (names::demangle(function).into_owned(), (!file.is_empty()).then(|| file.to_owned()));
            (Function { name, file, line: (line > 0).then_some(line) }, owner)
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
