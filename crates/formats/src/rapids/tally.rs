//! How the records of a stream fared.

use steplens_activity::{Dropped, Frame, Record, Table};
use steplens_model::Diagnostics;
use steplens_model::words::{counted, grouped};

/// What lay between or after the whole frames.
#[derive(Clone, Copy, Debug, Default)]
pub struct Damage {
    pub gaps: u64,
    pub first_gap: Option<u64>,
    pub skipped_bytes: u64,
    pub is_cut: bool,
}

/// Counts the records of a stream as they are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub(super) records: u64,
    /// Records, or whole lists, that point outside their frame.
    pub(super) malformed: u64,
    /// By the producer's own count.
    pub(super) dropped: u64,
    /// Ranges without a start, and without an end.
    pub(super) unopened: u64,
    pub(super) unfinished: u64,
}

impl Tally {
    /// Visits the sound records of one kind in a frame.
    #[inline(always)]
    pub fn each<'a, R: Record<'a>>(&mut self, frame: &Frame<'a>, mut visit: impl FnMut(R, &Table<'a>)) {
        let Ok(tables) = frame.tables::<R>() else { return self.malformed += 1 };
        self.records += tables.len() as u64;
        for table in tables {
            match table {
                Ok(table) if let Ok(record) = R::read(&table) => visit(record, &table),
                _ => self.malformed += 1,
            }
        }
    }

    /// Adds up the frame's counts of dropped records, which it leaves to [`Self::each`] to count as records.
    pub(super) fn add_dropped(&mut self, frame: &Frame<'_>) {
        let counts = frame.records::<Dropped>().into_iter().flatten().flatten();
        self.dropped = counts.fold(self.dropped, |sum, count| sum.saturating_add(count.num_dropped));
    }

    pub(super) fn add(&mut self, other: Self) {
        self.records += other.records;
        self.malformed += other.malformed;
        self.dropped = self.dropped.saturating_add(other.dropped);
    }

    pub(super) fn report(&self, damage: Damage, diagnostics: &mut Diagnostics) {
        let (bytes, places) = (grouped(damage.skipped_bytes), counted(damage.gaps, "place"));
        let first = damage.first_gap.unwrap_or(0);
        let warnings = [
            (self.dropped > 0, format!("the profiler dropped {}", counted(self.dropped, "record"))),
            (damage.gaps > 0, format!("skipped {bytes} damaged bytes in {places}, first at byte {first}")),
            (self.malformed > 0, format!("dropped {}", counted(self.malformed, "damaged record"))),
            (damage.is_cut, "the stream is cut short inside its last frame, which is dropped".to_owned()),
        ];
        let [unopened, unfinished] = [self.unopened, self.unfinished].map(|count| counted(count, "NVTX range"));
        let notes = [
            (self.unopened > 0, format!("{unopened} began while nothing was collected; left out, for want of a name")),
            (self.unfinished > 0, format!("{unfinished} did not end while records were collected")),
        ];
        let present = |(is_there, message): (bool, String)| is_there.then_some(message);
        diagnostics.warnings.extend(warnings.into_iter().filter_map(present));
        diagnostics.notes.extend(notes.into_iter().filter_map(present));
        diagnostics.repaired += u64::from(damage.is_cut);
        let lost = [self.dropped, self.malformed, damage.gaps, damage.is_cut.into()];
        diagnostics.dropped = lost.into_iter().fold(diagnostics.dropped, u64::saturating_add);
    }
}
