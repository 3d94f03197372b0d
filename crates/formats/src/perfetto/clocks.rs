//! Brings the times of all clocks onto one.

use foldhash::HashMap;

use super::proto::{BOOT_TIME, ClockSnapshot, REAL_TIME};

/// Nanoseconds on the trace's clock, small enough to take differences of.
pub type Ns = i64;

#[inline]
pub fn clamp(ns: i128) -> Ns {
    ns.clamp(-(1 << 62) + 1, (1 << 62) - 1) as Ns
}

/// These mean something else on each sequence.
fn is_local(clock: u32) -> bool {
    (64..128).contains(&clock)
}

#[derive(Clone, Copy, Debug)]
struct Clock {
    /// What its nanoseconds lack to be the trace's, by the latest snapshot.
    offset: i128,
    unit: i128,
    /// Its last reading, if packets give only the time since that.
    reading: Option<i128>,
}

/// The clocks of one sequence. There are a few at most, and each packet looks one up.
#[derive(Debug, Default)]
pub struct LocalClocks(Vec<(u32, Clock)>);

#[derive(Debug, Default)]
pub struct Clocks {
    primary: Option<u32>,
    shared: HashMap<u32, Clock>,
    /// What the trace's times lack to be dates, by the first snapshot that tells. Dates can jump.
    pub to_date: Option<i128>,
}

impl Clocks {
    pub fn add(&mut self, snapshot: &ClockSnapshot, local: &mut LocalClocks) {
        let primary = *self.primary.get_or_insert(snapshot.primary.filter(|&id| id != 0).unwrap_or(BOOT_TIME));
        let unit = |unit: Option<u64>| i128::from(unit.unwrap_or(1).clamp(1, 1 << 40));
        let readings =
            || snapshot.clocks.iter().map(|it| (it, i128::from(it.timestamp.unwrap_or(0)) * unit(it.unit_ns)));
        // Where nothing leads to the primary clock, the first shared one stands for it.
        let now = (readings().find(|(clock, _)| clock.id == primary).map(|(_, ns)| ns))
            .or_else(|| readings().find_map(|(clock, ns)| Some(ns + self.shared.get(&clock.id)?.offset)))
            .or_else(|| readings().min_by_key(|(clock, _)| is_local(clock.id)).map(|(_, ns)| ns));
        let Some(now) = now.map(|now| i128::from(clamp(now))) else { return };
        for (reading, ns) in readings() {
            let is_incremental = reading.is_incremental == Some(true) && is_local(reading.id);
            let clock = Clock { offset: now - ns, unit: unit(reading.unit_ns), reading: is_incremental.then_some(ns) };
            if is_local(reading.id) {
                local.0.retain(|&(id, _)| id != reading.id);
                local.0.push((reading.id, clock));
            } else {
                self.shared.insert(reading.id, clock);
            }
            self.to_date = self.to_date.or((reading.id == REAL_TIME).then_some(ns - now));
        }
    }

    /// The time of a packet; none on a sequence's clock that no snapshot has defined.
    #[inline]
    pub fn time(&mut self, id: Option<u32>, timestamp: u64, local: &mut LocalClocks) -> Option<Ns> {
        let clock = match id.filter(|&id| id != 0) {
            Some(id) if is_local(id) => local.0.iter_mut().find(|(other, _)| *other == id).map(|(_, it)| it)?,
            Some(id) if let Some(clock) = self.shared.get_mut(&id) => clock,
            _ => return Some(clamp(timestamp.into())),
        };
        let mut ns = i128::from(timestamp) * clock.unit;
        if let Some(reading) = &mut clock.reading {
            ns = ns.saturating_add(*reading);
            *reading = ns;
        }
        Some(clamp(ns.saturating_add(clock.offset)))
    }
}
