//! Looks for Neuron on this machine, and in a process. Nothing is run or loaded for that.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::system::procfs;

const DEVICES: &str = "/sys/devices/virtual/neuron_device";
const PROGRAMS: &str = "/opt/aws/neuron/bin";
const LIBRARIES: &str = "/opt/aws/neuron/lib";

fn search_path(variable: &str, usual: &str) -> Vec<PathBuf> {
    let listed = env::var_os(variable).unwrap_or_default();
    env::split_paths(&listed).filter(|folder| folder.is_absolute()).chain([usual.into()]).collect()
}

/// Whether there is a device, the runtime or its monitor.
pub fn is_present() -> bool {
    let has_runtime = |folder: &PathBuf| ["libnrt.so.1", "libnrt.so"].iter().any(|name| folder.join(name).exists());
    ["/dev/neuron0", DEVICES].iter().any(|path| Path::new(path).exists())
        || search_path("LD_LIBRARY_PATH", LIBRARIES).iter().any(has_runtime)
        || monitor().is_some()
}

/// Where `neuron-monitor` is.
pub fn monitor() -> Option<PathBuf> {
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    search_path("PATH", PROGRAMS).iter().map(|folder| folder.join("neuron-monitor")).find(is_program)
}

/// Whether a process has loaded the runtime, under its own name or that which a wheel gave it.
pub fn is_loaded_in(pid: u32) -> bool {
    procfs::maps(pid).is_ok_and(|maps| maps.contains("/libnrt.so") || maps.contains("/libnrt-"))
}
