//! Books one thread's time, so that no moment is booked twice.

use steplens_recording::{Sample, State, Thread};

use crate::journal::Journal;
use crate::system::procfs::Stat;

#[derive(Debug)]
pub struct Ledger {
    /// Its id is 0 until it has something to show.
    pub record: Thread,
    /// Everything before this is booked.
    booked_until: u64,
    /// The last stretch, which grows while the thread is found the same.
    open: Option<Sample>,
    /// User and system time at the last reading.
    cpu: Option<[u64; 2]>,
}

impl Ledger {
    /// For a thread that began at `since`, or that is older and whose past is of no interest.
    pub fn new(tid: u32, since: u64, is_new: bool) -> Self {
        Self {
            record: Thread { tid, ..Thread::default() },
            booked_until: since,
            open: None,
            cpu: is_new.then_some([0; 2]),
        }
    }

    /// Books all up to `now` to a stack.
    pub fn book(&mut self, stack: u32, state: State, now: u64, journal: &mut Journal) {
        self.add(stack, state, now.saturating_sub(self.booked_until), journal);
    }

    /// The time that the next sample will stand for.
    pub fn unbooked(&self, now: u64) -> u64 {
        now.saturating_sub(self.booked_until)
    }

    /// Takes note of CPU time that samples stand for.
    pub fn pass_cpu(&mut self, stat: &Stat) {
        self.cpu = Some([stat.user_ns, stat.system_ns]);
    }

    /// Books the CPU time that a thread without Python frames has used up to `now`.
    pub fn book_cpu(&mut self, stat: &Stat, now: u64, journal: &mut Journal) {
        let mut cpu = self.cpu.unwrap_or([stat.user_ns, stat.system_ns]);
        let totals = [(stat.user_ns, State::Native), (stat.system_ns, State::System)];
        // The totals move in steps, so what does not fit now is left for the next round.
        for (booked, (total, state)) in cpu.iter_mut().zip(totals) {
            let duration = total.saturating_sub(*booked).min(self.unbooked(now));
            *booked += duration;
            self.add(0, state, duration, journal);
        }
        self.cpu = Some(cpu);
        self.booked_until = self.booked_until.max(now);
    }

    /// Leaves out all up to `now`.
    pub fn skip(&mut self, now: u64) {
        (self.booked_until, self.cpu) = (self.booked_until.max(now), None);
    }

    fn add(&mut self, stack: u32, state: State, duration_ns: u64, journal: &mut Journal) {
        let (start_ns, state) = (self.booked_until, state as i32);
        self.booked_until += duration_ns;
        match &mut self.open {
            _ if duration_ns == 0 => {}
            Some(open) if (open.stack, open.state, open.start_ns + open.duration_ns) == (stack, state, start_ns) => {
                open.duration_ns += duration_ns;
            }
            _ => {
                self.flush(journal);
                self.open = Some(Sample { thread: 0, stack, state, start_ns, duration_ns });
            }
        }
    }

    pub fn flush(&mut self, journal: &mut Journal) {
        let Some(open) = self.open.take() else { return };
        if self.record.id == 0 {
            self.record.id = journal.new_thread_id();
            journal.batch.threads.push(self.record.clone());
        }
        journal.batch.samples.push(Sample { thread: self.record.id, ..open });
    }

    pub fn rename(&mut self, name: &str, journal: &mut Journal) {
        if self.record.name != name {
            name.clone_into(&mut self.record.name);
            journal.batch.threads.extend((self.record.id != 0).then(|| self.record.clone()));
        }
    }
}
