//! Gives processes and threads ids that no two share.

use foldhash::HashSet;
use steplens_model::Trace;

/// Above any id of Linux.
const FIRST_SPARE: u32 = 1 << 22;

/// A process and one of its threads, as the output numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub pid: u32,
    pub tid: u32,
}

pub struct Ids {
    most: u32,
    /// The ids of threads are unique within a process, and those of processes within `None`.
    taken: HashSet<(Option<u32>, u32)>,
    next_spare: u32,
}

impl Ids {
    pub fn up_to(most: u32) -> Self {
        Self { most, taken: HashSet::default(), next_spare: FIRST_SPARE }
    }

    pub fn process(&mut self, wanted: Option<u32>) -> u32 {
        self.take(None, wanted)
    }

    pub fn thread(&mut self, pid: u32, wanted: Option<u32>) -> Row {
        Row { pid, tid: self.take(Some(pid), wanted) }
    }

    fn take(&mut self, scope: Option<u32>, wanted: Option<u32>) -> u32 {
        if let Some(id) = wanted.filter(|&id| id <= self.most && self.taken.insert((scope, id))) {
            return id;
        }
        while self.next_spare < self.most && !self.taken.insert((scope, self.next_spare)) {
            self.next_spare += 1;
        }
        self.next_spare
    }
}

/// The rows of a trace's tracks, and the ids of its processes: the producer's, where it tells them and they are free.
pub fn of_trace(trace: &Trace, ids: &mut Ids) -> (Vec<u32>, Vec<Row>) {
    let mut wanted = vec![None; trace.processes.len()];
    for track in &trace.tracks {
        let device = || ordinal(&trace.devices[track.device?].name);
        wanted[track.process] = wanted[track.process].or_else(|| track.thread.and_then(|it| it.pid)).or_else(device);
    }
    let pids: Vec<u32> = wanted.into_iter().map(|wanted| ids.process(wanted)).collect();
    // Threads choose first, since other tracks are often sorted by the id of the thread that they go with.
    let mut order: Vec<usize> = (0..trace.tracks.len()).collect();
    order.sort_by_key(|&position| trace.tracks[position].thread.is_none());
    let mut rows = vec![Row { pid: 0, tid: 0 }; order.len()];
    for position in order {
        let track = &trace.tracks[position];
        let tid = track.thread.map(|thread| thread.tid).or(track.sort_index.try_into().ok());
        rows[position] = ids.thread(pids[track.process], tid);
    }
    (pids, rows)
}

/// The number in a device's name, such as `GPU 3`.
pub fn ordinal(device: &str) -> Option<u32> {
    device.rsplit_once(' ')?.1.parse().ok()
}
