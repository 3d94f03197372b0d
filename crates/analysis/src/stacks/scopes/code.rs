//! The scopes of code: folders, files, namespaces and functions.

use foldhash::HashMap;
use steplens_model::code::imported_path;

use super::{Part, Scope};
use crate::merge::Heaviest;
use crate::stacks::{Function, Stacks};
use crate::{Error, Measure, Query, shorten};

/// A longer path keeps its end.
const DEEPEST: usize = 32;

pub fn parts(query: &Query<'_>, measure: &Measure) -> Result<Vec<(Vec<Scope>, Part)>, Error> {
    let stacks = Stacks::new(query, measure, false)?;
    // Ops and kernels are the work of the frame that called them, unless no frame has a file.
    let has_files = stacks.functions.iter().any(|function| function.file.is_some());
    let is_code = |function: usize| stacks.functions[function].file.is_some() || !has_files;
    let (mut own, mut rest) = (vec![0; stacks.functions.len()], 0);
    for (call, frame) in stacks.calls.iter().zip(stacks.nearest(|call| is_code(call.function))) {
        *frame.map_or(&mut rest, |frame| &mut own[stacks.calls[frame].function]) += call.own;
    }

    let mut paths: Vec<_> = stacks
        .functions
        .iter()
        .enumerate()
        .map(|(it, function)| if is_code(it) { path(function) } else { Vec::new() })
        .collect();
    join_lone_folders(&mut paths);
    let prefixes = |call: usize| {
        let path = &paths[stacks.calls[call].function];
        (1..=path.len()).map(move |length| &path[..length])
    };
    let reach = stacks.reach(prefixes);
    let mut parts = vec![(vec![Scope::new("(no frame)", "rest")], Part::of(rest, false))];
    for ((function, path), own) in stacks.functions.iter().zip(&paths).zip(own) {
        let source = Heaviest::new(function.source(), Some(own));
        parts.push((path.clone(), Part { source, ..Part::of(own, false) }));
    }
    parts
        .extend(reach.into_iter().map(|(path, reach)| (path.to_vec(), Part { reach: Some(reach), ..Part::default() })));
    Ok(parts)
}

fn path(function: &Function) -> Vec<Scope> {
    let (around, name, kinds) = match &function.file {
        Some(file) => {
            let within = imported_path(file).unwrap_or(file);
            (within.split(['/', '\\']).map(str::to_owned).collect(), function.name.clone(), ["folder", "file"])
        }
        None => {
            let (around, name) = namespaces(&function.name);
            (around, name, ["namespace"; 2])
        }
    };
    let around: Vec<String> = around.into_iter().filter(|part| !part.is_empty()).collect();
    let last = around.len().saturating_sub(1);
    let scopes =
        around.into_iter().enumerate().map(|(position, part)| Scope::new(part, kinds[usize::from(position == last)]));
    scopes.skip(last.saturating_sub(DEEPEST)).chain([Scope::new(name, "function")]).collect()
}

/// The parts of `a::b::f<c::d>(e)` or `a/b.f`, up to the first bracket or space.
fn namespaces(name: &str) -> (Vec<String>, String) {
    let name = shorten(name).next().unwrap_or_default();
    let plain = name.find(['<', '(', '[', ' ']).unwrap_or(name.len());
    let start =
        name[..plain].rfind([':', '.', '/']).map(|last| last + 1).filter(|&start| start < name.len()).unwrap_or(0);
    (name[..start].split([':', '.', '/']).map(str::to_owned).collect(), name[start..].to_owned())
}

/// Makes one row of a folder and the only thing in it, such as `home/ada/project`.
fn join_lone_folders(paths: &mut [Vec<Scope>]) {
    let mut only_child: HashMap<Vec<Scope>, Option<Scope>> = HashMap::default();
    for path in paths.iter() {
        for (position, child) in
            path.iter().enumerate().skip(1).filter(|&(position, _)| path[position - 1].kind == "folder")
        {
            let known = only_child.entry(path[..position].to_vec()).or_insert_with(|| Some(child.clone()));
            *known = known.take().filter(|known| known == child);
        }
    }
    for path in paths {
        let mut joined: Vec<Scope> = Vec::new();
        for (position, scope) in path.iter().enumerate() {
            match joined.last_mut().filter(|_| only_child.get(&path[..position]).is_some_and(Option::is_some)) {
                Some(folder) => *folder = Scope::new(format!("{}/{}", folder.name, scope.name), scope.kind),
                None => joined.push(scope.clone()),
            }
        }
        *path = joined;
    }
}
