//! Encodes blocks in parallel and writes them in order, in bounded memory.

use std::io::{self, Write};

use steplens_formats::rapids::ConvertError;
use steplens_model::FileInfo;

use super::unreadable;

/// Enough to be worth a task, and few enough for their bytes to stay in the cache.
pub const SPANS_PER_BLOCK: usize = 2048;

/// The most blocks that are encoded at once. One thread writes them all, so more would not help.
pub const MOST_SEATS: usize = 32;

/// Writes what `encode` makes of each of `blocks`, which are of `file`. Blocks take their seats in turn, and each seat
/// has a state of its own from `seat`. A block may rely on all that earlier rounds have written, and after each round
/// `confer` may pass word of that between the seats.
pub fn relay<Block: Send, State: Send>(
    mut blocks: impl Iterator<Item = Block>,
    seat: impl Fn(usize) -> State,
    confer: impl Fn(&mut [State]),
    encode: impl Fn(Block, &mut State, &mut Vec<u8>) -> io::Result<()> + Sync,
    file: &FileInfo,
    out: &mut dyn Write,
) -> Result<(), ConvertError> {
    let count = (4 * rayon::current_num_threads()).min(MOST_SEATS);
    let mut states: Vec<_> = (0..count).map(seat).collect();
    let mut results: Vec<_> = (0..count).map(|_| (Vec::new(), Ok(()))).collect();
    let (mut finished, mut next) = (vec![Vec::new(); count], Vec::from_iter(blocks.by_ref().take(count)));
    loop {
        let (is_last, encode) = (next.is_empty(), &encode);
        rayon::in_place_scope(|scope| {
            for ((block, state), (bytes, outcome)) in next.drain(..).zip(&mut states).zip(&mut results) {
                scope.spawn(move |_| *outcome = encode(block, state, bytes));
            }
            next.extend(blocks.by_ref().take(count));
            finished.iter().try_for_each(|bytes| out.write_all(bytes))
        })?;
        if is_last {
            return Ok(());
        }
        confer(&mut states);
        for ((bytes, outcome), written) in results.iter_mut().zip(&mut finished) {
            std::mem::replace(outcome, Ok(())).map_err(|error| unreadable(file, &error))?;
            written.clear();
            std::mem::swap(bytes, written);
        }
    }
}
