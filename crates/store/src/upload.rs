//! Writes local files to a store. An object appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStore, ObjectStoreExt};

use crate::address::{Address, Cloud};
use crate::cache;
use crate::client::Purpose;
use crate::error::{Error, Fault};
use crate::session::Session;

const SMALLEST_PART: u64 = 8 << 20;
/// S3 and GCS take no more.
const MOST_PARTS: u64 = 10_000;
const PARALLEL_PARTS: usize = 4;
const PARALLEL_FILES: usize = 4;

/// Copies the file `local` to `url`, or into it if that ends in a slash; or a folder's files to the same names below it.
pub fn upload(local: &Path, url: &Path) -> Result<(), Error> {
    let (address, mut files) = (Address::parse(url)?, Vec::new());
    let top = if address.is_folder && !local.is_dir() { below(&address, local) } else { Ok(address.clone()) };
    top.and_then(|top| collect(local, top, &mut files)).map_err(|fault| address.failed(fault))?;
    let session = Session::current().map_err(|fault| address.failed(fault))?;
    let client = session.client(&address.bucket, Purpose::Writing).map_err(|fault| address.failed(fault))?;
    let one = async |(path, address): &(PathBuf, Address)| {
        put(&*client, path, address).await.map_err(|fault| address.failed(fault))
    };
    let uploads: Vec<_> = files.iter().map(one).collect();
    session.wait(stream::iter(uploads).buffer_unordered(PARALLEL_FILES).try_collect())
}

/// Fails if no object could be written below `url`, and leaves none there. For use before a long job.
pub fn check_writable(url: &Path) -> Result<(), Error> {
    let address = Address::parse(url)?;
    below(&address, Path::new(".steplens")).and_then(|probe| begin_and_abort(&probe)).map_err(|it| address.failed(it))
}

/// A local file that stands in for an object while it is being written.
#[derive(Debug)]
pub struct Staged {
    address: Address,
    /// The same for every process, so that others can find the file by its URL.
    pub path: PathBuf,
}

impl Staged {
    /// Makes no request, and no file.
    pub fn of(url: &Path) -> Result<Self, Error> {
        let address = Address::parse(url)?;
        let name = address.key.filename().filter(|_| !address.is_folder);
        let name = name.ok_or_else(|| address.failed(Fault::Invalid("this is a folder; name a file".to_owned())))?;
        let folder = cache::private_folder("outgoing").map_err(|error| address.failed(cache::failed(error)))?;
        let (digest, name) =
            (cache::digest(&address.url().to_string_lossy()), String::from_iter(name.chars().take(50)));
        Ok(Self { path: folder.join(format!("{}-{name}", &digest[..16])), address })
    }

    /// Without credentials.
    pub fn url(&self) -> PathBuf {
        self.address.url()
    }

    /// Fails if the object could not be written.
    pub fn check(&self) -> Result<(), Error> {
        begin_and_abort(&self.address).map_err(|fault| self.address.failed(fault))
    }

    /// Uploads the file and removes it. If the upload fails, the file stays.
    pub fn finish(&self) -> Result<(), Error> {
        upload(&self.path, &self.url())?;
        fs::remove_file(&self.path).map_err(|error| self.address.failed(unreadable(&self.path, &error)))
    }
}

fn unreadable(path: &Path, error: &io::Error) -> Fault {
    Fault::Local(format!("{}: {error}", path.display()))
}

/// The address of the file `path` within the folder `address`.
fn below(address: &Address, path: &Path) -> Result<Address, Fault> {
    let name = path.file_name().and_then(|name| name.to_str());
    let key = name.and_then(|name| object_store::path::Path::parse(format!("{}/{name}", address.key)).ok());
    Ok(address.at(key.ok_or_else(|| Fault::Invalid(format!("{} cannot be an object's name", path.display())))?))
}

/// Links to folders are not followed, since they may loop.
fn collect(path: &Path, address: Address, files: &mut Vec<(PathBuf, Address)>) -> Result<(), Fault> {
    if !path.is_dir() {
        files.push((path.to_owned(), address));
        return Ok(());
    }
    for entry in fs::read_dir(path).map_err(|error| unreadable(path, &error))? {
        let path = entry.map_err(|error| unreadable(path, &error))?.path();
        if path.is_file() || (path.is_dir() && !path.is_symlink()) {
            collect(&path, below(&address, &path)?, files)?;
        }
    }
    Ok(())
}

async fn put(client: &dyn ObjectStore, path: &Path, address: &Address) -> Result<(), Fault> {
    let failed = |error| Fault::of(&error, address.bucket.cloud);
    let file = File::open(path).map_err(|error| unreadable(path, &error))?;
    let size = SMALLEST_PART.max(file.metadata().map_or(0, |facts| facts.len().div_ceil(MOST_PARTS)));
    let next = || {
        let mut part = Vec::new();
        (&file).take(size).read_to_end(&mut part).map(|_| part).map_err(|error| unreadable(path, &error))
    };
    let mut part = next()?;
    if (part.len() as u64) < size {
        return client.put(&address.key, part.into()).await.map(drop).map_err(failed);
    }
    let mut upload = client.put_multipart(&address.key).await.map_err(failed)?;
    let sent = async {
        let mut under_way = stream::FuturesUnordered::new();
        while !part.is_empty() {
            under_way.push(upload.put_part(std::mem::replace(&mut part, next()?).into()));
            if under_way.len() == PARALLEL_PARTS {
                under_way.try_next().await.map_err(failed)?;
            }
        }
        under_way.try_collect::<()>().await.map_err(failed)?;
        upload.complete().await.map(drop).map_err(failed)
    }
    .await;
    if sent.is_err() {
        // Parts that are left behind are charged for. The first fault is the one to tell.
        let _ = upload.abort().await;
    }
    sent
}

/// Needs the right to write, but neither makes an object nor touches one that is there.
fn begin_and_abort(address: &Address) -> Result<(), Fault> {
    let session = Session::current()?;
    let client = session.client(&address.bucket, Purpose::Writing)?;
    let tried = session.wait(async {
        let mut upload = client.put_multipart(&address.key).await?;
        // Azure has no request to begin with, and forgets a block that is never committed.
        if address.bucket.cloud == Cloud::Azure {
            upload.put_part(vec![0].into()).await?;
        }
        let _ = upload.abort().await;
        Ok(())
    });
    match tried.map_err(|error| Fault::of(&error, address.bucket.cloud)) {
        // A server that has no uploads in parts may still take whole objects.
        Err(Fault::Invalid(_)) => Ok(()),
        tried => tried,
    }
}
