//! The use of a process's GPUs while its main thread was on each line. Other threads mostly wait, whatever a GPU does.

use foldhash::HashMap;
use steplens_model::profile::{Measures, Process};
use steplens_model::{Interval, PS_PER_S};

use super::Sampled;
use super::spots::Spots;

/// Readings that are further apart have a pause between them.
const LONGEST_GAP: i64 = PS_PER_S;

#[derive(Default)]
struct Use {
    busy: f64,
    time: f64,
    /// Summed over the GPUs.
    peak_bytes: Option<i128>,
}

/// By spot. Utilisation is the mean over time and GPUs.
pub fn by_spot(sampled: &Sampled<'_>, process: &Process, spots: &mut Spots<'_>) -> Vec<(usize, Measures)> {
    let Some(thread) = process.main_thread() else { return Vec::new() };
    let mut uses: HashMap<usize, Use> = HashMap::default();
    for gpu in &process.gpus {
        for (earlier, reading) in gpu.readings.iter().zip(gpu.readings.iter().skip(1)) {
            let since = Interval { start: earlier.time, end: reading.time };
            let Some(fraction) = reading.busy_fraction.filter(|_| since.duration() <= LONGEST_GAP) else { continue };
            for part in sampled.time.within(since) {
                for (stack, time) in thread.within(part).iter().filter_map(|it| Some((it.stack, it.time.clip(part)?))) {
                    let (used, time) = (uses.entry(spots.of(stack)).or_default(), time.duration() as f64);
                    (used.busy, used.time) = (used.busy + fraction * time, used.time + time);
                }
            }
        }
        let mut peaks: HashMap<usize, u64> = HashMap::default();
        for reading in gpu.readings.iter().filter(|reading| sampled.has_time(reading.time)) {
            if let Some((sample, bytes)) = thread.at(reading.time).zip(reading.own_bytes) {
                let peak = peaks.entry(spots.of(sample.stack)).or_default();
                *peak = bytes.max(*peak);
            }
        }
        for (spot, bytes) in peaks {
            *uses.entry(spot).or_default().peak_bytes.get_or_insert(0) += i128::from(bytes);
        }
    }
    let measures = |(spot, Use { busy, time, peak_bytes })| {
        let gpu_fraction = (time > 0.0).then(|| busy / time);
        (spot, Measures { gpu_fraction, gpu_peak_bytes: peak_bytes, ..Measures::default() })
    };
    uses.into_iter().map(measures).collect()
}
