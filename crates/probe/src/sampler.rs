//! Chooses which bytes to look at.
//!
//! A thread's small blocks are laid end to end and cut into stretches of [`INTERVAL`] bytes, and one byte of each
//! stretch is drawn. A block stands for a whole stretch for each such byte in it, so on average for its own size,
//! whatever the program's rhythm. This errs no more than exponential gaps do, and far less on a line that allocates
//! for a while on its own. Blocks of a stretch or more are all taken, at their size.

/// As in `c/probe.h`.
pub const INTERVAL: u64 = 64 << 10;

/// A bijection that spreads every bit over all: the last step of SplitMix64.
pub fn mix(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

/// A source of random numbers, from any seed.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    /// Raises a weight to `floor`, a power of two, or drops it to 0, so that on average it stays the same.
    pub fn thin(&mut self, weight: u64, floor: u64) -> u64 {
        match weight {
            _ if weight >= floor => weight,
            _ if self.next() & (floor - 1) < weight => floor,
            _ => 0,
        }
    }
}

/// One thread's place in its stretch. It starts as zeros.
#[derive(Default)]
#[repr(C)]
pub struct Sampler {
    /// Bytes before the drawn one. The wrappers subtract each small block, and call when this turns negative.
    left: i64,
    /// Bytes from the drawn one to the end of its stretch; 0 before the first draw.
    rest: u64,
    random: Random,
}

impl Sampler {
    /// The bytes that a block stands for, which the wrappers found to be large or to pass the drawn byte.
    pub fn weigh(&mut self, size: u64, seed: impl FnOnce() -> u64) -> u64 {
        if size >= INTERVAL {
            return size;
        }
        if self.rest == 0 {
            self.random = Random(seed());
            self.draw();
        }
        let mut weight = 0;
        while self.left < 0 {
            weight += INTERVAL;
            self.draw();
        }
        weight
    }

    fn draw(&mut self) {
        let offset = self.random.next() % INTERVAL;
        self.left += (self.rest + offset) as i64;
        self.rest = INTERVAL - offset;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Does what the wrappers do.
    fn count(sampler: &mut Sampler, size: u64, seed: u64) -> u64 {
        if size < INTERVAL {
            sampler.left -= size as i64;
        }
        if size >= INTERVAL || sampler.left < 0 { sampler.weigh(size, || mix(seed)) } else { 0 }
    }

    fn error(estimate: u64, truth: u64) -> f64 {
        (estimate as f64 / truth as f64 - 1.0).abs()
    }

    #[test]
    fn a_line_on_its_own_is_right_to_one_interval() {
        for size in [8, 48, 1000, INTERVAL - 1, INTERVAL, 3 * INTERVAL + 1] {
            let mut sampler = Sampler::default();
            let estimate: u64 = (0..100_000).map(|_| count(&mut sampler, size, size)).sum();
            assert!(estimate.abs_diff(size * 100_000) <= INTERVAL, "blocks of {size}: {estimate}");
        }
    }

    #[test]
    fn lines_that_take_turns_in_step_with_the_interval_get_their_shares() {
        let sizes = [INTERVAL / 16, INTERVAL / 16 * 3, INTERVAL / 4 * 3];
        let (mut sampler, mut estimates) = (Sampler::default(), [0; 3]);
        for _ in 0..200_000 {
            estimates.iter_mut().zip(sizes).for_each(|(estimate, size)| *estimate += count(&mut sampler, size, 1));
        }
        for (estimate, size) in estimates.into_iter().zip(sizes) {
            assert!(error(estimate, size * 200_000) < 0.03, "blocks of {size}: {estimate}");
        }
    }

    #[test]
    fn threads_that_allocate_once_add_up() {
        let estimate = (0..500_000).map(|seed| count(&mut Sampler::default(), 2000, seed)).sum();
        assert!(error(estimate, 2000 * 500_000) < 0.03, "{estimate}");
    }

    #[test]
    fn thinning_keeps_the_mean() {
        let mut random = Random(1);
        let estimate = (0..500_000).map(|_| random.thin(INTERVAL + 5, INTERVAL << 4)).sum();
        assert!(error(estimate, (INTERVAL + 5) * 500_000) < 0.03, "{estimate}");
        assert_eq!(random.thin(INTERVAL << 5, INTERVAL << 4), INTERVAL << 5);
    }
}
