//! Reads objects: their first bytes, a range, or the whole in parallel parts.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, ObjectStoreExt};

use crate::address::is_url;
use crate::cache::{self, Cache};
use crate::client::Purpose;
use crate::error::Fault;
use crate::listing::{Object, find, version};
use crate::session::{Session, lock};

/// A cloud gives each connection under 100 MB/s.
const PARALLEL_PARTS: usize = 16;
const SMALLEST_PART: u64 = 4 << 20;
const LARGEST_PART: u64 = 64 << 20;
const PARALLEL_HEADS: usize = 32;
/// The most that [`read_text`] takes into memory.
const SMALL_OBJECT: u64 = 16 << 20;

/// Bytes that come over the network.
#[derive(Debug, Default)]
pub struct Download {
    done: AtomicU64,
    total: AtomicU64,
}

impl Download {
    /// How many have come.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// How many have been asked for.
    pub fn total(&self) -> u64 {
        self.total.load(Relaxed)
    }
}

/// A local copy of the object, from the cache if it is there. It is not evicted while it is open.
pub fn open(object: &Object, progress: &Download) -> Result<File, Fault> {
    Cache::open()?.get(object, |file| fetch(object, file, progress))
}

/// The text of a local file, or of a small object as it is now.
pub fn read_text(path: &Path) -> io::Result<String> {
    if !is_url(path) {
        return std::fs::read_to_string(path);
    }
    let object = find(path).map_err(|error| error.fault)?;
    if object.bytes > SMALL_OBJECT {
        return Err(io::Error::other(format!("it is larger than {} MiB", SMALL_OBJECT >> 20)));
    }
    io::read_to_string(&read_range(&object, 0..object.bytes)?[..])
}

/// The bytes of `range`, or as many of them as the object has.
pub fn read_range(object: &Object, range: Range<u64>) -> Result<Vec<u8>, Fault> {
    let session = Session::current()?;
    session.wait(get_range(&session, object, range))
}

/// What `judge` makes of the first `len` bytes of each object.
pub fn heads<T: Send>(
    objects: &[&Object],
    len: u64,
    judge: impl Fn(&Object, &[u8]) -> T + Sync,
) -> Vec<Result<T, Fault>> {
    // Once the store is out of reach, the others need not each wait for their retries.
    let outage = OnceLock::new();
    let one = async |session: &Session, object: &Object| {
        outage.get().cloned().map_or(Ok(()), Err)?;
        let head = get_range(session, object, 0..len).await.inspect_err(|fault| {
            if matches!(fault, Fault::Unreachable(_) | Fault::Interrupted(_)) {
                outage.get_or_init(|| fault.clone());
            }
        })?;
        Ok(judge(object, &head))
    };
    match (!objects.is_empty()).then(Session::current) {
        None => Vec::new(),
        Some(Err(fault)) => objects.iter().map(|_| Err(fault.clone())).collect(),
        Some(Ok(session)) => {
            let requests: Vec<_> = objects.iter().map(|object| one(&session, object)).collect();
            session.wait(stream::iter(requests).buffered(PARALLEL_HEADS).collect())
        }
    }
}

async fn get_range(session: &Session, object: &Object, range: Range<u64>) -> Result<Vec<u8>, Fault> {
    let (address, range) = (&object.address, range.start..range.end.min(object.bytes));
    if range.is_empty() {
        return Ok(Vec::new());
    }
    let bytes = session.client(&address.bucket, Purpose::Reading)?.get_range(&address.key, range).await;
    Ok(bytes.map_err(|error| Fault::of(&error, address.bucket.cloud))?.into())
}

/// Gives whether the bytes are of the version that was listed. They are all of one version in any case.
fn fetch(object: &Object, file: &File, progress: &Download) -> Result<bool, Fault> {
    let (session, address) = (Session::current()?, &object.address);
    let client = session.client(&address.bucket, Purpose::Reading)?;
    let failed = |error| Fault::of(&error, address.bucket.cloud);
    let (file, served, received) = (Mutex::new(file), OnceLock::new(), AtomicU64::new(0));
    let write = |at: u64, bytes: &[u8]| -> io::Result<()> {
        let mut file = lock(&file);
        file.seek(SeekFrom::Start(at))?;
        file.write_all(bytes)
    };
    let size = (object.bytes / PARALLEL_PARTS as u64).clamp(SMALLEST_PART, LARGEST_PART);
    let part = |number: u64| {
        let (client, served, received, write) = (&client, &served, &received, &write);
        async move {
            let (mut at, end) = (number * size, object.bytes.min((number * size).saturating_add(size)));
            let options = GetOptions { range: Some((at..end).into()), ..GetOptions::default() };
            let reply = client.get_opts(&address.key, options).await.map_err(failed)?;
            if reply.meta.size != object.bytes || *served.get_or_init(|| version(&reply.meta)) != version(&reply.meta) {
                return Err(Fault::Changed);
            }
            let mut pieces = reply.into_stream();
            while let Some(piece) = pieces.try_next().await.map_err(failed)? {
                let piece = &piece[..piece.len().min((end - at) as usize)];
                write(at, piece).map_err(cache::failed)?;
                at += piece.len() as u64;
                received.fetch_add(piece.len() as u64, Relaxed);
                progress.done.fetch_add(piece.len() as u64, Relaxed);
            }
            if at < end { Err(Fault::Interrupted("the reply ended early".to_owned())) } else { Ok(()) }
        }
    };
    progress.total.fetch_add(object.bytes, Relaxed);
    let parts = stream::iter(0..object.bytes.div_ceil(size)).map(part).buffer_unordered(PARALLEL_PARTS);
    let fetched: Result<(), Fault> = session.wait(parts.try_collect());
    progress.total.fetch_sub(object.bytes - received.load(Relaxed), Relaxed);
    fetched.map(|()| served.get().is_none_or(|served| *served == object.version))
}
