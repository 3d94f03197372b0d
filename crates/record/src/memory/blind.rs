//! Puts into words what a probe cannot see.

use steplens_probe::BlindSpot;
use steplens_probe::wire::VARIABLE;
use steplens_recording::Process;

use super::preload::PREFIX;
use crate::journal::Journal;
use crate::system::{image, procfs};

pub fn tell(spot: BlindSpot, pid: u32, journal: &mut Journal) {
    match spot {
        BlindSpot::Malloc => journal.warn(
            "another malloc comes before the probe's, linked into the interpreter or put first in LD_PRELOAD by the \
             job, so native memory is seen only as that allocator maps more; Python's objects are all seen. Preload \
             the allocator for steplens instead: LD_PRELOAD=... steplens record --memory",
        ),
        BlindSpot::New => journal.warn(
            "the job's allocator has its own C++ `new`, so what C++ code allocates that way is missing. Name \
             jemalloc, tcmalloc or mimalloc in the LD_PRELOAD of steplens itself to have it seen",
        ),
        BlindSpot::Reservation(caller) => journal.note(format!(
            "{} reserved a large range of memory, as an allocator of its own does: what it hands out from there \
             shows in the resident size, but on no line",
            image::file_at(pid, caller).as_deref().unwrap_or("a library")
        )),
    }
}

/// For a Python process whose probe has said nothing.
pub fn tell_of_silence(process: &Process, journal: &mut Journal) {
    let (environment, maps) = (procfs::strings(process.pid, "environ"), procfs::maps(process.pid).unwrap_or_default());
    if maps.is_empty() {
        return;
    }
    let variable = VARIABLE.to_string_lossy();
    let has = |start: &str, part| environment.iter().any(|entry| entry.starts_with(start) && entry.contains(part));
    let reason = if !has("LD_PRELOAD=", PREFIX) || !has(&variable, "=") {
        format!("whatever started it did not pass on LD_PRELOAD and {variable}")
    } else if !maps.contains(PREFIX) {
        "its interpreter is linked statically or is setuid, and so preloads nothing".to_owned()
    } else {
        "it loads Python only after its start, hides Python's symbols, or runs as another user or in a container"
            .to_owned()
    };
    journal.warn(format!("the allocations of {} are not seen: {reason}", process.name));
}
