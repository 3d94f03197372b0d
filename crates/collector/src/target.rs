//! Where this process's entries go: to a session of its own, to the recorder, or nowhere.

#![allow(unsafe_code)]

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use steplens_channel::{Log, VARIABLE, switch};
use steplens_probe::Lane;

use crate::fork::{self, Abandonable};
use crate::nvtx;

static CURRENT: AtomicPtr<Target> = AtomicPtr::new(null_mut());
/// Whether it is known that there is no recorder to be looked for.
static IS_SETTLED: AtomicBool = AtomicBool::new(false);
/// A process that profiles itself, and its forks, have no business with a recorder.
static HAS_OWN: AtomicBool = AtomicBool::new(false);
static LAST_ID: AtomicU32 = AtomicU32::new(0);
/// The log of this process's own sessions. Its lock is held while the target changes.
static OWN_LOG: Abandonable<Option<&'static Log>> = Abandonable::new();

pub struct Target {
    /// Tells it from earlier ones, a parent's too. Never 0.
    pub id: u32,
    pub log: &'static Log,
    switch: &'static AtomicU32,
    has_ended: AtomicBool,
    /// The recorder's descriptor under `/proc`, and where that leads while it lives.
    recorder: Option<(OsString, Option<PathBuf>)>,
}

impl Target {
    /// The first call looks for a recorder.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        Self::present().or_else(|| if IS_SETTLED.load(Acquire) { Self::present() } else { Self::join_recorder() })
    }

    #[inline]
    pub fn present() -> Option<&'static Self> {
        // SAFETY: it is null or was leaked by `install`.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    #[cold]
    fn join_recorder() -> Option<&'static Self> {
        fork::prepare();
        let changing = OWN_LOG.lock();
        if IS_SETTLED.load(Acquire) {
            return Self::present();
        }
        let target = std::env::var_os(VARIABLE).and_then(|path| {
            let lane = Lane::<Log>::claim(&CString::new(path.as_bytes()).ok()?)?;
            let file = std::fs::read_link(&path).ok();
            Some(Self::install(lane.content, &lane.directory.paused, Some((path, file))))
        });
        IS_SETTLED.store(true, Release);
        drop(changing);
        target.inspect(|target| nvtx::repeat_names(target))
    }

    /// For a session of the process's own. It begins paused, and its log may hold leftovers.
    pub fn begin() -> Option<&'static Self> {
        let mut own_log = OWN_LOG.lock();
        *own_log = own_log.or_else(Log::allocate);
        let log = (*own_log)?;
        let target = Self::install(log, Box::leak(Box::new(AtomicU32::new(switch::PAUSED))), None);
        HAS_OWN.store(true, Release);
        IS_SETTLED.store(true, Release);
        Some(target)
    }

    fn install(
        log: &'static Log,
        switch: &'static AtomicU32,
        recorder: Option<(OsString, Option<PathBuf>)>,
    ) -> &'static Self {
        let id = LAST_ID.fetch_add(1, AcqRel).wrapping_add(1).max(1);
        let target = Box::leak(Box::new(Self { id, log, switch, has_ended: AtomicBool::new(false), recorder }));
        CURRENT.store(target, Release);
        target
    }

    pub fn is_recorder(&self) -> bool {
        self.recorder.is_some()
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.switch.load(Relaxed) == switch::ON && !self.has_ended.load(Relaxed)
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.switch.load(Relaxed) == switch::OVER || self.has_ended.load(Relaxed)
    }

    /// Only for a session of the process's own.
    pub fn set_on(&self, is_on: bool) {
        self.switch.store(if is_on { switch::ON } else { switch::PAUSED }, Relaxed);
    }

    pub fn end(&self) {
        self.has_ended.store(true, Relaxed);
    }

    /// Ends it if the recorder has been killed. This asks the kernel.
    pub fn check_recorder(&self) {
        if self.recorder.as_ref().is_some_and(|(path, file)| std::fs::read_link(path).ok() != *file) {
            self.end();
        }
    }

    pub fn count_dropped(&self) {
        self.log.dropped.fetch_add(1, Relaxed);
    }
}

pub fn forked() {
    CURRENT.store(null_mut(), Release);
    IS_SETTLED.store(HAS_OWN.load(Acquire), Release);
    OWN_LOG.abandon();
}
