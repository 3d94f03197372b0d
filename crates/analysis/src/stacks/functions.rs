//! The function that a frame's name stands for, and whose code that is.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use steplens_model::code::{Frame, Owner, UserCode, module_name};
use steplens_model::{Kind, profile};

use crate::merge::{ByKey, First, Merge, merge_by_key};
use crate::view::View;
use crate::{Measure, Place, names};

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

/// What a run's ranks know of their code, as far as one measure needs it.
#[derive(Default, Serialize, Deserialize)]
pub struct RunCode {
    user: First<UserCode>,
    /// A sampled frame is named by the end of its path and by its running line, which tell neither whether it was
    /// installed nor which of the file's functions of that name it is.
    sampled: ByKey<String, Shown>,
    /// The names of the calls that start device work.
    pub launches: BTreeSet<String>,
}

/// The function and the line that a sampled frame's name stands for.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Shown(profile::Function, u32);

impl Merge for Shown {
    fn merge(&mut self, other: Self) {
        if other > *self {
            *self = other;
        }
    }
}

impl Merge for RunCode {
    fn merge(&mut self, other: Self) {
        self.user.merge(other.user);
        self.sampled.merge(other.sampled);
        self.launches.merge(other.launches);
    }
}

impl RunCode {
    pub fn of_rank(view: &View<'_>, measure: &Measure) -> Self {
        let catalog = &*view.trace.catalog;
        let mut this = Self { user: First::of(view, UserCode::of(catalog)), ..Self::default() };
        match (measure.place(), &view.trace.profile) {
            (Some(Place::Device), _) => {
                let calls = catalog.labels().iter().filter(|label| matches!(label.kind, Kind::Launch | Kind::Runtime));
                this.launches.extend(calls.map(|label| catalog[label.name].to_owned()));
            }
            (None, Some(profile)) => {
                let code = &*profile.code;
                let shown: HashMap<_, _> = code.ids().map(|stack| (code.shown(stack), stack)).collect();
                let named =
                    shown.into_iter().map(|((it, line), stack)| (code.name(stack), Shown(code[it].clone(), line)));
                this.sampled = merge_by_key(named);
            }
            _ => {}
        }
        this
    }

    /// The function of a frame of `measure`. With `by_line`, each running line stands for itself.
    pub fn function(&self, name: &str, measure: &Measure, by_line: bool) -> (Function, Option<Owner>) {
        let (known, is_traced) = (self.sampled.get(name), measure.place().is_some());
        let Frame { file, line, function } = match (known, Frame::parse(name)) {
            (Some(Shown(it, line)), _) => {
                Frame { file: &it.file, line: if by_line { *line } else { it.first_line }, function: &it.name }
            }
            // A traced call gives the line on which its function begins.
            (None, Some(frame)) => Frame { line: if by_line || is_traced { frame.line } else { 0 }, ..frame },
            (None, None) => return without_place(name),
        };
        let by_path = || self.user.get().map_or_else(|| Owner::of_path(file), |code| code.owner(file));
        let owner = (file.ends_with(".py") || file.starts_with('<')).then(|| match known {
            Some(Shown(it, _)) if it.is_user => Owner::User,
            Some(_) => by_path().min(Owner::Package),
            None => by_path(),
        });
        let (name, file) = (names::demangle(function).into_owned(), (!file.is_empty()).then(|| file.to_owned()));
        (Function { name, file, line: (line > 0).then_some(line) }, owner)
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
