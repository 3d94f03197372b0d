//! The frames of each location.

use std::sync::Arc;

use foldhash::HashMap;
use steplens_model::code::file_name;
use steplens_model::profile::{Code, FunctionId};

use super::proto::{Line, Location, Profile};
use crate::limits::MAX_INLINED;
use crate::stacks;
use crate::text::code_text;

/// The string table.
pub struct Texts(Vec<Arc<str>>);

impl Texts {
    pub fn new(strings: &[Vec<u8>]) -> Self {
        Self(strings.iter().map(|bytes| code_text(bytes).into()).collect())
    }

    /// None if it is empty or missing.
    pub fn get(&self, position: i64) -> Option<&Arc<str>> {
        self.0.get(usize::try_from(position).ok()?).filter(|text| !text.is_empty())
    }
}

pub struct Frames {
    pub code: Code,
    /// Outermost first, by the id of the location.
    pub locations: HashMap<u64, Vec<(FunctionId, u32)>>,
    /// For a location or a function that the profile lacks.
    pub unknown: (FunctionId, u32),
    /// Locations that have only an address.
    pub unsymbolized: u64,
}

impl Frames {
    pub fn of(profile: &Profile, texts: &Texts) -> Self {
        let (mut code, none) = (Code::default(), Arc::<str>::from(""));
        let (standard, mut unsymbolized) = (GoRoot::of(profile, texts), 0);
        let nameless =
            |code: &mut Code, name: &str| (code.function(stacks::function("".into(), name.into(), 0, false)), 0);
        let unknown = nameless(&mut code, "(unknown)");
        let mut functions = HashMap::default();
        for function in &profile.functions {
            let name = texts.get(function.name).or(texts.get(function.system_name)).cloned();
            let (file, line) = (texts.get(function.file).unwrap_or(&none), function.first_line.try_into().unwrap_or(0));
            let name = name.unwrap_or_else(|| "(unknown)".into());
            functions.insert(
                function.id,
                code.function(stacks::function(Arc::clone(file), name, line, standard.holds(file))),
            );
        }
        let mappings: HashMap<_, _> = profile.mappings.iter().map(|mapping| (mapping.id, mapping)).collect();
        let frames = |location: &Location| {
            let lines = location.lines.iter().take(MAX_INLINED).rev();
            let known = |it: &Line| Some((*functions.get(&it.function_id)?, it.line.try_into().unwrap_or(0)));
            let mut frames: Vec<_> = lines.map(|line| known(line).unwrap_or(unknown)).collect();
            if frames.is_empty() {
                let in_binary = mappings.get(&location.mapping_id).and_then(|mapping| {
                    let offset = location.address.checked_sub(mapping.start)?.checked_add(mapping.file_offset)?;
                    Some(format!("{}+{offset:#x}", file_name(texts.get(mapping.file)?)))
                });
                frames.push(nameless(&mut code, &in_binary.unwrap_or_else(|| format!("{:#x}", location.address))));
                unsymbolized += 1;
            }
            (location.id, frames)
        };
        let locations = profile.locations.iter().map(frames).collect();
        Self { code, locations, unknown, unsymbolized }
    }
}

/// Where a Go program has the language's own packages.
enum GoRoot<'a> {
    None,
    /// It can be anywhere, but holds those of the runtime.
    Folder(&'a str),
    /// With `-trimpath`, they are those that begin with neither a domain nor the main module.
    Trimmed {
        module: Option<&'a str>,
    },
}

impl<'a> GoRoot<'a> {
    fn of(profile: &Profile, texts: &'a Texts) -> Self {
        let files = |package: &'static str| {
            let functions =
                profile.functions.iter().filter(move |it| texts.get(it.name).is_some_and(|it| it.starts_with(package)));
            functions.filter_map(|it| texts.get(it.file)).filter(|file| file.ends_with(".go"))
        };
        if let Some((file, start)) = files("runtime").find_map(|file| Some((file, file.rfind("/src/runtime/")?))) {
            return Self::Folder(&file[..start + "/src/".len()]);
        }
        match files("runtime").any(|file| file.starts_with("runtime/")) {
            true => Self::Trimmed { module: files("main.").find_map(|file| file.split('/').next()) },
            false => Self::None,
        }
    }

    fn holds(&self, file: &str) -> bool {
        match *self {
            Self::None => false,
            Self::Folder(folder) => file.starts_with(folder),
            Self::Trimmed { module } => {
                file.split_once('/').is_some_and(|(top, _)| !top.contains('.') && Some(top) != module)
            }
        }
    }
}
