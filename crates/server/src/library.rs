//! The runs on offer: found again and again, loaded when asked for, and evicted when memory is short.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use steplens_analysis::{Cancel, Rules};
use steplens_formats::{FoundRun, Progress, ReadOptions, Sighting, Watcher};
use steplens_output::SCHEMA;
use steplens_store::{is_url, public};

use crate::lock;
use crate::open_run::{MANY_RANKS, OpenRun};
use crate::refusal::Refusal;

/// How long a listing waits for the search that it began. Most take a few milliseconds.
const PATIENCE: Duration = Duration::from_millis(250);

/// A store charges for each listing, so it is left alone for this long after one, or longer after a slow one.
const STORE_REST: Duration = Duration::from_secs(5);

#[derive(Debug)]
enum Status {
    Idle,
    Loading(Arc<Progress>),
    Ready(Arc<OpenRun>),
    Failed(String),
}

#[derive(Debug)]
struct Slot {
    fingerprint: u64,
    found: FoundRun,
    status: Status,
    used: Instant,
}

#[derive(Debug, Default)]
struct Shelf {
    /// Newest first.
    slots: Vec<Slot>,
    problems: Vec<String>,
    search: Option<Arc<Progress>>,
    rests_until: Option<Instant>,
}

#[derive(Debug)]
pub struct Library {
    paths: Vec<PathBuf>,
    memory_bytes: usize,
    rules: Arc<Rules>,
    watcher: Mutex<Watcher>,
    shelf: Mutex<Shelf>,
    /// Signals the end of a search or of a load.
    changed: Condvar,
}

impl Library {
    /// Fails if a path is missing, or if it soon turns out that no run can ever appear. A folder may fill later.
    pub fn open(paths: Vec<PathBuf>, memory_bytes: usize, rules: Rules) -> Result<Arc<Self>, String> {
        let watcher = Mutex::new(Watcher::new(paths.clone()).map_err(|error| error.to_string())?);
        let library = Arc::new(Self {
            paths: paths.iter().map(|path| public(path)).collect(),
            memory_bytes,
            rules: Arc::new(rules),
            watcher,
            shelf: Mutex::default(),
            changed: Condvar::new(),
        });
        let shelf = library.search(PATIENCE);
        let may_fill = |path: &PathBuf| path.is_dir() || (is_url(path) && !is_object(path));
        if shelf.search.is_none() && shelf.slots.is_empty() && !library.paths.iter().any(may_fill) {
            return Err(shelf.problems.join("; "));
        }
        drop(shelf);
        // The newest run is about to be asked for.
        let eager = Arc::clone(&library);
        std::thread::spawn(move || {
            let run = eager.run(None).ok().filter(|run| !run.is_large());
            run.map(|run| run.timeline(None, &Cancel::default()).is_ok())
        });
        Ok(library)
    }

    /// The reply of `api/runs`.
    pub fn list(self: &Arc<Self>) -> Value {
        let is_resting = lock(&self.shelf).rests_until.is_some_and(|end| Instant::now() < end);
        let shelf = if is_resting { lock(&self.shelf) } else { self.search(PATIENCE) };
        let fraction = |progress: &Progress| {
            let (done, total) =
                (progress.done() + progress.download.done(), progress.total() + progress.download.total());
            (done as f64 / total.max(1) as f64).min(1.0)
        };
        let run = |Slot { found, status, .. }: &Slot| {
            let (state, progress, error) = match status {
                Status::Idle => ("idle", None, None),
                Status::Loading(progress) => ("loading", Some(fraction(progress)), None),
                Status::Ready(_) => ("ready", None, None),
                Status::Failed(error) => ("failed", None, Some(error)),
            };
            let start = found.start_since_epoch().map(|ps| (ps / 1000).to_string());
            json!({"name": found.name, "files": found.file_count(), "size_bytes": found.bytes(), "start_epoch_ns": start,
                   "state": state, "progress": progress, "error": error})
        };
        json!({
            "schema": SCHEMA,
            "paths": self.paths.iter().map(|path| path.display().to_string()).collect::<Value>(),
            "searching": shelf.search.as_deref().map(fraction),
            "problems": shelf.problems,
            "runs": shelf.slots.iter().map(run).collect::<Value>(),
        })
    }

    /// What `choose` makes of the runs, newest first. If that is nothing, they are searched for again.
    pub fn choose<T>(self: &Arc<Self>, choose: impl Fn(&[&FoundRun]) -> Option<T>) -> Option<T> {
        let among = |shelf: MutexGuard<'_, Shelf>| choose(&Vec::from_iter(shelf.slots.iter().map(|slot| &slot.found)));
        among(lock(&self.shelf)).or_else(|| (0..2).find_map(|_| among(self.search(Duration::MAX))))
    }

    /// The run called `name`, or the newest, loaded.
    pub fn run(self: &Arc<Self>, name: Option<&str>) -> Result<Arc<OpenRun>, Refusal> {
        let position =
            |shelf: &Shelf| shelf.slots.iter().position(|slot| name.is_none_or(|name| slot.found.name == name));
        let mut shelf = lock(&self.shelf);
        // Twice, since a search that is under way may have passed the place before the run appeared.
        for _ in 0..2 {
            if position(&shelf).is_none() {
                drop(shelf);
                shelf = self.search(Duration::MAX);
            }
        }
        loop {
            let missing = || {
                Refusal::not_found(
                    name.map_or("no trace has been found yet".to_owned(), |name| format!("no run is called `{name}`")),
                )
            };
            let position = position(&shelf).ok_or_else(missing)?;
            let slot = &mut shelf.slots[position];
            slot.used = Instant::now();
            match &slot.status {
                Status::Ready(run) => return Ok(Arc::clone(run)),
                Status::Failed(error) => return Err(Refusal::unreadable(error)),
                Status::Loading(_) => shelf = self.changed.wait(shelf).unwrap_or_else(PoisonError::into_inner),
                Status::Idle => return self.load(shelf, position),
            }
        }
    }

    /// What a search, a run of many ranks and one run's timelines may each keep.
    fn share(&self) -> usize {
        self.memory_bytes / 4
    }

    fn options(&self) -> ReadOptions {
        // Eviction counts only the traces that are loaded.
        ReadOptions { arguments: true, resident_bytes: self.share(), packed_bytes: 0, ..ReadOptions::default() }
    }

    fn load(&self, mut shelf: MutexGuard<'_, Shelf>, position: usize) -> Result<Arc<OpenRun>, Refusal> {
        let slot = &mut shelf.slots[position];
        let resident_bytes = if slot.found.file_count() > MANY_RANKS { self.share() } else { self.memory_bytes };
        let options = ReadOptions { resident_bytes, ..self.options() };
        let (found, fingerprint) = (slot.found.clone(), slot.fingerprint);
        slot.found.release();
        slot.status = Status::Loading(Arc::clone(&options.progress));
        // Room is made before the load too, taking a run to be about as large as its files.
        self.evict(&mut shelf, fingerprint, (found.bytes() as usize).min(resident_bytes));
        drop(shelf);

        let loaded = found
            .load(&options)
            .map(|run| Arc::new(OpenRun::new(run, Arc::clone(&self.rules), self.share())))
            .map_err(|error| error.to_string());
        let mut shelf = lock(&self.shelf);
        if let Some(slot) = shelf.slots.iter_mut().find(|slot| slot.fingerprint == fingerprint) {
            slot.status = loaded.clone().map_or_else(Status::Failed, Status::Ready);
        }
        self.evict(&mut shelf, fingerprint, 0);
        self.changed.notify_all();
        loaded.map_err(Refusal::unreadable)
    }

    /// Lets go of the least recently used runs, but for `kept`, until `incoming` more bytes fit.
    fn evict(&self, shelf: &mut Shelf, kept: u64, incoming: usize) {
        let bytes = |slot: &Slot| if let Status::Ready(run) = &slot.status { run.heap_bytes() } else { 0 };
        let mut total = incoming + shelf.slots.iter().map(bytes).sum::<usize>();
        let mut loaded: Vec<_> = shelf
            .slots
            .iter_mut()
            .filter(|slot| slot.fingerprint != kept && matches!(slot.status, Status::Ready(_)))
            .collect();
        loaded.sort_by_key(|slot| slot.used);
        for slot in loaded {
            if total > self.memory_bytes {
                total = total.saturating_sub(bytes(slot));
                slot.status = Status::Idle;
            }
        }
    }

    /// Begins a search unless one is under way, and waits for its end for at most `patience`.
    fn search(self: &Arc<Self>, patience: Duration) -> MutexGuard<'_, Shelf> {
        let mut shelf = lock(&self.shelf);
        if shelf.search.is_none() {
            let (library, options) = (Arc::clone(self), self.options());
            shelf.search = Some(Arc::clone(&options.progress));
            std::thread::spawn(move || {
                let began = Instant::now();
                let sighting = lock(&library.watcher).look(&options);
                let mut shelf = lock(&library.shelf);
                shelf.update(sighting);
                if library.paths.iter().any(|path| is_url(path)) {
                    shelf.rests_until = Some(Instant::now() + (4 * began.elapsed()).clamp(STORE_REST, 12 * STORE_REST));
                }
                library.changed.notify_all();
            });
        }
        self.changed
            .wait_timeout_while(shelf, patience, |shelf| shelf.search.is_some())
            .unwrap_or_else(PoisonError::into_inner)
            .0
    }
}

fn is_object(url: &Path) -> bool {
    steplens_store::Object::at(url).is_ok_and(|object| object.bytes > 0)
}

impl Shelf {
    /// A run whose files are unchanged keeps its slot, and so its name, which links may hold.
    fn update(&mut self, sighting: Sighting) {
        let mut before = std::mem::take(&mut self.slots);
        for found in sighting.runs {
            let fingerprint = found.fingerprint();
            let known = before
                .iter()
                .position(|slot| slot.fingerprint == fingerprint)
                .map(|position| before.swap_remove(position));
            self.slots.push(known.unwrap_or(Slot { fingerprint, found, status: Status::Idle, used: Instant::now() }));
        }
        // A download that broke off may well succeed now.
        for slot in self.slots.iter_mut().filter(|slot| is_url(Path::new(&slot.found.name))) {
            if matches!(slot.status, Status::Failed(_)) {
                slot.status = Status::Idle;
            }
        }
        // What the search had to read is worth keeping only for the run that is likely to be opened next.
        self.slots.iter_mut().skip(1).for_each(|slot| slot.found.release());
        (self.problems, self.search) = (sighting.problems, None);
    }
}
