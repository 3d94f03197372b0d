//! The files that a process has mapped, and their symbols.

use std::fs::{self, File};
use std::io;
use std::ops::Range;

use foldhash::HashMap;
use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSegment, ObjectSymbol};
use steplens_model::code::file_name;

use super::procfs;

/// An executable or a shared library, as loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub path: String,
    /// Its device and inode.
    pub file: String,
    /// From its first mapping to its last.
    pub range: Range<u64>,
    /// Where it can be opened, even from another mount namespace or after it was replaced.
    openable: String,
    pub is_executable: bool,
}

/// The images of a process.
pub fn images(pid: u32) -> io::Result<Vec<Image>> {
    let executable = fs::read_link(format!("/proc/{pid}/exe"))?;
    let mut images: Vec<Image> = Vec::new();
    for (range, is_start, file, path) in procfs::maps(pid)?.lines().filter_map(mapping) {
        match images.last_mut() {
            Some(image) if image.file == file && !is_start => image.range.end = range.end,
            _ if is_start => {
                let is_executable = executable.to_string_lossy() == path;
                let openable =
                    if is_executable { format!("/proc/{pid}/exe") } else { format!("/proc/{pid}/root{path}") };
                images.push(Image { path: path.to_owned(), file, range, openable, is_executable });
            }
            _ => {}
        }
    }
    Ok(images)
}

/// The name of the file that is mapped at `address`, while the process lives.
pub fn file_at(pid: u32, address: u64) -> Option<String> {
    let maps = procfs::maps(pid).ok()?;
    let (.., path) = maps.lines().filter_map(mapping).find(|(range, ..)| range.contains(&address))?;
    Some(file_name(path).to_owned())
}

/// A line of `maps`: its range, whether that is the start of its file, the file and its path.
fn mapping(line: &str) -> Option<(Range<u64>, bool, String, &str)> {
    let [range, _, offset, device, inode, path] = *line.splitn(6, ' ').collect::<Vec<_>>() else { return None };
    let (start, end) = range.split_once('-')?;
    let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
    let path = Some(path.trim_start()).filter(|path| path.starts_with('/'))?;
    Some((range, offset.bytes().all(|digit| digit == b'0'), format!("{device} {inode}"), path))
}

impl Image {
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }

    /// Where those of the symbols and sections in `names` that it has lie, from the start of its range.
    pub fn locate(&self, names: &[&'static str]) -> Option<HashMap<&'static str, u64>> {
        let data = ReadCache::new(File::open(&self.openable).ok()?);
        let elf = ElfFile64::<Endianness, _>::parse(&data).ok()?;
        let base = elf.segments().map(|segment| segment.address().wrapping_sub(segment.file_range().0)).next()?;
        let wanted = |name: &str| names.iter().copied().find(|wanted| *wanted == name);
        let sections = elf.sections().filter_map(|section| Some((wanted(section.name().ok()?)?, section.address())));
        let symbols = elf.dynamic_symbols().filter(ObjectSymbol::is_definition);
        let symbols = symbols.filter_map(|symbol| Some((wanted(symbol.name().ok()?)?, symbol.address())));
        Some(sections.chain(symbols).map(|(name, address)| (name, address.wrapping_sub(base))).collect())
    }
}
