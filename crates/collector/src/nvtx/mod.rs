//! Our own NVTX tool. It needs no GPU, and shares CUPTI's clock and thread ids.

mod attributes;
mod functions;
mod names;
mod ranges;

use std::path::Path;

pub use functions::{GetExportTable, install};
pub use names::{forked, repeat as repeat_names};
pub use ranges::Ranges;
use steplens_channel::{NVTX_VARIABLE, is_collector};

use crate::system;

/// Makes NVTX load this library at its first use, or says why it will not.
pub fn advertise() -> Result<(), String> {
    let ours = system::pin_library().ok_or("NVTX is not recorded: the collector's own file was not found")?;
    match std::env::var_os(NVTX_VARIABLE).filter(|path| !path.is_empty()) {
        Some(path) if path == ours => {}
        Some(path) if !is_collector(Path::new(&path)) => {
            return Err(format!("NVTX is left to {}, which {NVTX_VARIABLE} names", path.display()));
        }
        _ => system::set_variable(NVTX_VARIABLE, ours.as_os_str()),
    }
    Ok(())
}
