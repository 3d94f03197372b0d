//! A capture's folder, on a disk or in a store, laid out as TensorBoard expects.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use prost::bytes::Bytes;
use steplens_store::{Listing, is_url};

/// Where the captures lie below a log folder.
pub const CAPTURES: &str = "plugins/profile";

#[derive(Debug)]
pub struct Folder {
    /// The time in UTC. It has milliseconds, since a server never forgets an id that it was told to terminate.
    pub id: String,
    pub path: PathBuf,
}

impl Folder {
    /// Nothing is made until a file is saved.
    pub fn new(logdir: &Path) -> Self {
        let id = chrono::Utc::now().format("%Y_%m_%d_%H_%M_%S_%3f").to_string();
        Self { path: logdir.join(CAPTURES).join(&id), id }
    }

    pub async fn save(&self, name: &str, bytes: Bytes) -> Result<(), String> {
        let (folder, name) = (self.path.clone(), name.to_owned());
        blocking(move || {
            if is_url(&folder) {
                return upload(&folder, &name, &bytes);
            }
            write(&folder, &name, &bytes)
                .map_err(|error| format!("its data cannot be written to {}: {error}", folder.display()))
        })
        .await
    }

    pub async fn holds(&self, name: &str) -> bool {
        traces_below(&self.path).await.is_ok_and(|files| files.iter().any(|file| file.ends_with(name)))
    }
}

/// A viewer that watches the folder never sees half a file.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let partial = folder.join(format!(".{name}.partial"));
    fs::create_dir_all(folder)?;
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, folder.join(name)))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
}

/// A capture cannot be taken again, so one that the store refuses stays on this machine.
fn upload(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), String> {
    let local = tempfile::tempdir().and_then(|local| write(local.path(), name, bytes).map(|()| local));
    let local = local.map_err(|error| format!("its data cannot be written to a temporary folder: {error}"))?;
    steplens_store::upload(&local.path().join(name), &folder.join(name))
        .map_err(|error| format!("its data is kept in {}, since {error}", local.keep().display()))
}

/// Fails before a job is disturbed for data that could not be kept.
pub async fn check_writable(logdir: &Path) -> Result<(), String> {
    let captures = logdir.join(CAPTURES);
    blocking(move || {
        if is_url(&captures) {
            return steplens_store::check_writable(&captures).map_err(|error| error.to_string());
        }
        let probe = fs::create_dir_all(&captures).and_then(|()| tempfile::tempfile_in(&captures));
        probe.map(drop).map_err(|error| format!("cannot write to {}: {error}", captures.display()))
    })
    .await
}

/// The path as a job with another working folder must be told it.
pub fn for_the_job(path: &Path) -> String {
    let absolute = (!is_url(path)).then(|| std::path::absolute(path).ok()).flatten();
    absolute.as_deref().unwrap_or(path).to_string_lossy().trim_end_matches('/').to_owned()
}

/// The XSpace files at any depth below a folder, which need not exist.
pub async fn traces_below(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let folder = folder.to_owned();
    blocking(move || list_traces(&folder)).await
}

pub fn list_traces(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let mut files = if is_url(folder) {
        match steplens_store::list(&folder.join("")).map_err(|error| error.to_string())? {
            Listing::Folder(objects) => objects.into_iter().map(|object| object.url).collect(),
            Listing::Named(_) => Vec::new(),
        }
    } else {
        walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path).collect()
    };
    files.retain(|file| file.to_string_lossy().ends_with(".xplane.pb"));
    Ok(files)
}

/// Other hosts' replies keep arriving meanwhile.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}
