//! Finds the objects that a URL stands for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use futures_util::TryStreamExt;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::address::Address;
use crate::client::Purpose;
use crate::error::{Error, Fault, NO_OBJECT};
use crate::session::{Session, lock};

/// Each object as it was last listed, so that reading it again gives the same bytes and takes no request.
static LISTED: Mutex<BTreeMap<PathBuf, Object>> = Mutex::new(BTreeMap::new());

/// One version of an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// Without credentials.
    pub url: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// When it was written.
    pub modified: SystemTime,
    pub(crate) version: String,
    pub(crate) address: Address,
}

/// What a URL stands for.
#[derive(Debug)]
pub enum Listing {
    /// The object of that very name.
    Named(Object),
    /// All objects below it, in the order of their names, but for hidden ones.
    Folder(Vec<Object>),
}

impl Object {
    fn new(within: &Address, meta: ObjectMeta) -> Self {
        let (version, address) = (version(&meta), within.at(meta.location));
        let object =
            Self { url: address.url(), bytes: meta.size, modified: meta.last_modified.into(), version, address };
        lock(&LISTED).insert(object.url.clone(), object.clone());
        object
    }

    /// The object at `url` as it was last listed, or else as it is now.
    pub fn at(url: &Path) -> Result<Self, Error> {
        let listed = lock(&LISTED).get(url).cloned();
        listed.map_or_else(|| find(url), Ok)
    }
}

/// The same in a listing and in a reply's headers, which differ in their quotes and in the precision of their times.
pub fn version(meta: &ObjectMeta) -> String {
    let tag = meta.e_tag.as_deref().map(|tag| tag.trim_matches('"')).filter(|tag| !tag.is_empty());
    format!("{} {}", meta.size, tag.map_or_else(|| meta.last_modified.timestamp().to_string(), str::to_owned))
}

/// The object at `url` as it is now.
pub fn find(url: &Path) -> Result<Object, Error> {
    let address = Address::parse(url)?;
    head(&address).map_err(|fault| address.failed(fault))
}

/// A store has no empty folders, so a URL with nothing below it is missing, unless it ends in a slash.
pub fn list(url: &Path) -> Result<Listing, Error> {
    let address = Address::parse(url)?;
    let named = match (!address.is_folder).then(|| head(&address)) {
        // An empty object may be the mark of a folder.
        Some(Ok(object)) if object.bytes > 0 => return Ok(Listing::Named(object)),
        Some(Err(fault)) if fault.is_passing() => return Err(address.failed(fault)),
        named => named,
    };
    match (below(&address), named) {
        (Ok(objects), Some(named)) if objects.is_empty() => named.map(Listing::Named),
        (listed, _) => listed.map(Listing::Folder),
    }
    .map_err(|fault| address.failed(fault))
}

fn head(address: &Address) -> Result<Object, Fault> {
    if address.is_folder {
        return Err(Fault::Missing(NO_OBJECT));
    }
    let session = Session::current()?;
    let meta = session.wait(session.client(&address.bucket, Purpose::Reading)?.head(&address.key));
    Ok(Object::new(address, meta.map_err(|error| Fault::of(&error, address.bucket.cloud))?))
}

fn below(address: &Address) -> Result<Vec<Object>, Fault> {
    let session = Session::current()?;
    let pages = session.client(&address.bucket, Purpose::Reading)?.list(Some(&address.key));
    let mut all: Vec<_> = session.wait(pages.try_collect()).map_err(|error| Fault::of(&error, address.bucket.cloud))?;
    all.retain(|meta: &ObjectMeta| {
        let parts = meta.location.prefix_match(&address.key).filter(|_| meta.location != address.key);
        parts.is_some_and(|mut parts| !parts.any(|part| part.as_ref().starts_with('.')))
    });
    let mut objects: Vec<_> = all.into_iter().map(|meta| Object::new(address, meta)).collect();
    objects.sort_by(|a, b| a.url.cmp(&b.url));
    // A folder's mark sorts right before what is in it.
    objects.dedup_by(|next, mark| {
        let is_mark = mark.bytes == 0 && next.url.starts_with(&mark.url);
        if is_mark {
            std::mem::swap(next, mark);
        }
        is_mark
    });
    Ok(objects)
}
