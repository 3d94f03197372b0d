//! Finds the interpreter in a process.

use std::io;
use std::ops::Range;

use foldhash::HashMap;
use steplens_cpython::{Layout, Memory, Unsupported, Version};

use crate::system::image::{Image, images};
use crate::system::remote::Remote;

const SYMBOLS: [&str; 8] = [
    "_PyRuntime",
    "Py_Version",
    "Py_NewRef",
    "Py_GetVersion",
    "PyCode_Type",
    "PyCoro_Type",
    "PyGen_Type",
    "PySet_Type",
];

/// The symbols of each file that was looked at, since a job's processes share a few.
#[derive(Debug, Default)]
pub struct Symbols(HashMap<String, HashMap<&'static str, u64>>);

impl Symbols {
    fn of(&mut self, image: &Image) -> Option<&HashMap<&'static str, u64>> {
        if self.0.len() > 1000 {
            self.0.clear();
        }
        if !self.0.contains_key(&image.file) {
            self.0.insert(image.file.clone(), image.locate(&SYMBOLS)?);
        }
        self.0.get(&image.file)
    }
}

/// Why a process's stacks cannot be read.
#[derive(Debug)]
pub enum Obstacle {
    /// It has loaded no interpreter so far.
    NoPython,
    Denied,
    /// For the user.
    Unsupported(String),
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::PermissionDenied { Self::Denied } else { Self::NoPython }
    }
}

/// The addresses of type objects.
#[derive(Debug)]
pub struct Types {
    pub code: u64,
    pub coroutine: u64,
    pub generator: u64,
    pub set: u64,
}

#[derive(Debug)]
pub struct Interpreter {
    pub memory: Remote,
    pub layout: Layout,
    pub version: Version,
    pub types: Types,
    /// The interpreter's own code, and the C library's, which it calls for the smallest things.
    own_code: Vec<Range<u64>>,
}

impl Interpreter {
    pub fn find(pid: u32, symbols: &mut Symbols) -> Result<Self, Obstacle> {
        let images = images(pid)?;
        if images.iter().any(|image| image.name().starts_with("libpypy")) {
            return Err(unsupported("PyPy"));
        }
        let mut candidates = images.iter().filter(|image| image.is_executable || image.name().starts_with("libpython"));
        let (image, symbols) = candidates
            .find_map(|image| Some((image, symbols.of(image).filter(|it| it.contains_key("Py_GetVersion"))?.clone())))
            .ok_or(Obstacle::NoPython)?;
        let address = |name| symbols.get(name).map(|offset| image.range.start.wrapping_add(*offset));
        let memory = Remote::open(pid, image.range.start)?;
        let version = match (address("Py_Version"), address("Py_NewRef")) {
            (Some(version), _) => Version(memory.word(version, 0).ok_or(Obstacle::NoPython)? as u32),
            (None, Some(_)) => Version::SOME_3_10,
            (None, None) => return Err(unsupported("a Python older than 3.10")),
        };
        let needed = |name| address(name).ok_or_else(|| unsupported(&format!("a Python without the symbol {name}")));
        let layout = Layout::new(version, needed("_PyRuntime")?, &memory).map_err(|reason| match reason {
            Unsupported::Version if version.0 >> 24 == 3 && version.minor() > 14 => {
                unsupported(&format!("Python {version}"))
            }
            Unsupported::FreeThreaded => unsupported(&format!("the free-threaded build of Python {version}")),
            Unsupported::Version | Unsupported::Unreadable => Obstacle::NoPython,
        })?;
        let types = Types {
            code: needed("PyCode_Type")?,
            coroutine: needed("PyCoro_Type")?,
            generator: needed("PyGen_Type")?,
            set: needed("PySet_Type")?,
        };
        let is_support = |name: &str| ["libc.", "libc-", "libm.", "libm-", "ld-"].iter().any(|it| name.starts_with(it));
        let support = images.iter().filter(|other| is_support(other.name()) || other.name().contains("steplens"));
        let own_code: Vec<_> = support.chain([image]).map(|image| image.range.clone()).collect();
        // Until the loader has mapped the C library, the list is not complete.
        let has_loader = images.iter().any(|image| image.name().starts_with("ld-linux"));
        if has_loader
            && !images.iter().any(|image| image.name().starts_with("libc.") || image.name().starts_with("libc-"))
        {
            return Err(Obstacle::NoPython);
        }
        Ok(Self { memory, layout, version, types, own_code })
    }

    /// Whether a thread at this address may be running bytecode.
    pub fn owns(&self, address: u64) -> bool {
        self.own_code.iter().any(|range| range.contains(&address))
    }

    pub fn text(&self, object: u64) -> Option<String> {
        self.layout.text(&self.memory, object, &mut [0; 4096]).map(str::to_owned)
    }
}

fn unsupported(what: &str) -> Obstacle {
    Obstacle::Unsupported(format!(
        "the job runs {what}, and steplens reads the stacks of CPython 3.10 to 3.14 with the GIL; only its CPU time is recorded"
    ))
}
