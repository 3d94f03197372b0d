//! Local copies of objects, in a folder that only the user can enter and that any number of processes share.
//!
//! A copy is named after its object's URL and version, so it is never stale. It is written as `NAME.part` under an
//! exclusive lock, for which others who want it wait, and gets its name when it is whole. Readers hold a shared lock,
//! and eviction passes over what is locked. A killed process loses its locks, so its part is swept away.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use crate::client;
use crate::error::Fault;
use crate::listing::Object;
use crate::session::lock;

const USUAL_MB: f64 = 10_000.0;
const PART: &str = "part";
const NAME_LEN: usize = 64;
/// A count of the folder is good for this long, so that many small objects do not each list it.
const COUNT_LASTS: Duration = Duration::from_secs(1);

/// When the folder was last counted, and its bytes then with those that we have added.
static COUNT: Mutex<Option<(Instant, u64)>> = Mutex::new(None);

pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

/// Where the cache has this object, if it does.
pub fn cached_path(object: &Object) -> Option<PathBuf> {
    Some(root().ok()?.join("objects").join(name(object))).filter(|path| path.is_file())
}

pub fn failed(error: io::Error) -> Fault {
    let folder = root().map_or_else(|_| String::new(), |root| format!(" {}", root.display()));
    Fault::Local(format!("cannot use the cache{folder} (STEPLENS_CACHE_DIR chooses another): {error}"))
}

fn root() -> io::Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual =
        || Some(variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("steplens"));
    variable("STEPLENS_CACHE_DIR").or_else(usual).ok_or_else(|| io::Error::other("there is no home folder"))
}

/// Makes the folder `name` under the cache's root, for this user alone.
pub fn private_folder(name: &str) -> io::Result<PathBuf> {
    let folder = root()?.join(name);
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder)?;
    // Only its owner may do this, so a folder that someone else has made is refused.
    #[cfg(unix)]
    fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(folder)
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn name(object: &Object) -> String {
    let endpoints: Vec<_> = client::endpoints(object.address.bucket.cloud).map(|(_, value)| value).collect();
    let account = std::env::var("AZURE_STORAGE_ACCOUNT_NAME").unwrap_or_default();
    digest(&format!("{endpoints:?} {account:?} {:?} {:?}", object.url, object.version))
}

impl Cache {
    pub fn open() -> Result<Self, Fault> {
        let megabytes = std::env::var("STEPLENS_CACHE_MB").map_or(Some(USUAL_MB), |text| text.parse().ok());
        let megabytes = megabytes.filter(|&number| number >= 0.0);
        let megabytes = megabytes.ok_or_else(|| Fault::Invalid("STEPLENS_CACHE_MB must be a number".to_owned()))?;
        Ok(Self { folder: private_folder("objects").map_err(failed)?, limit: (megabytes * 1e6) as u64 })
    }

    /// The object's copy. If there is none, `fill` writes it, and says whether it may be kept.
    pub fn get(&self, object: &Object, fill: impl FnOnce(&File) -> Result<bool, Fault>) -> Result<File, Fault> {
        let whole = self.folder.join(name(object));
        let part = whole.with_extension(PART);
        let mut file = loop {
            if let Some(file) = reuse(&whole, object.bytes) {
                return Ok(file);
            }
            if let Some(file) = claim(&part).map_err(failed)? {
                // Another process may have finished between our look and our claim.
                match reuse(&whole, object.bytes) {
                    Some(file) => return fs::remove_file(&part).map(|()| file).map_err(failed),
                    None => break file,
                }
            }
        };
        // At its full length, it counts for others who make room meanwhile.
        let fits = file.set_len(object.bytes).map(|()| object.bytes <= self.limit && self.make_room(object.bytes));
        let is_kept = fits.map_err(failed).and_then(|fits| Ok(fill(&file)? && fits));
        // One that is not kept lives on without a name for as long as it is open.
        let settled = if matches!(is_kept, Ok(true)) { fs::rename(&part, &whole) } else { fs::remove_file(&part) };
        is_kept?;
        let _ = file.lock_shared();
        settled.and_then(|()| file.rewind()).map(|()| file).map_err(failed)
    }

    /// Evicts the least recently used copies. Gives whether the folder, with its new part, is within the limit.
    fn make_room(&self, added: u64) -> bool {
        let mut count = lock(&COUNT);
        if let Some((counted, bytes)) = &mut *count {
            *bytes = bytes.saturating_add(added);
            if counted.elapsed() < COUNT_LASTS && *bytes <= self.limit {
                return true;
            }
        }
        let ours = |entry: fs::DirEntry| {
            let (path, facts) = (entry.path(), entry.metadata().ok()?);
            let stem = path.file_stem()?.as_encoded_bytes();
            let is_ours = stem.len() == NAME_LEN && stem.iter().all(u8::is_ascii_hexdigit);
            is_ours.then(|| (path.extension().is_none(), facts.modified().ok(), facts.len(), path))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(ours).collect();
        entries.sort_unstable();
        let mut total = entries.iter().fold(0_u64, |total, entry| total.saturating_add(entry.2));
        // Somewhat more than is needed, or a full cache would be counted again for every object.
        let goal = if total > self.limit { self.limit - self.limit / 16 } else { self.limit };
        for (is_whole, _, bytes, path) in entries {
            if (!is_whole || total > goal) && evict(&path) {
                total = total.saturating_sub(bytes);
            }
        }
        *count = Some((Instant::now(), total));
        total <= self.limit
    }
}

fn reuse(path: &Path, bytes: u64) -> Option<File> {
    let file = File::open(path).ok().filter(|file| file.metadata().is_ok_and(|facts| facts.len() == bytes))?;
    // Without these two it is only evicted sooner, and stays readable even then.
    let _ = (file.lock_shared(), file.set_modified(SystemTime::now()));
    Some(file)
}

/// The part at `path`, locked, unless another process has meanwhile finished it or given it up.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(is_at(&file, path).then_some(file)),
        // Shared, since the writer goes on to read it, and would keep out an exclusive lock for as long.
        Err(fs::TryLockError::WouldBlock) => file.lock_shared().map(|()| None),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

fn evict(path: &Path) -> bool {
    let file = File::options().write(true).open(path);
    file.is_ok_and(|file| file.try_lock().is_ok() && is_at(&file, path) && fs::remove_file(path).is_ok())
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().zip(path.metadata().ok()).is_some_and(|(open, named)| open.ino() == named.ino())
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
