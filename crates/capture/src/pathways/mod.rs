//! Pathways, where one controller drives workers that write their own files.

mod controller;
mod token;

use std::path::Path;

use steplens_model::words::counted;

pub use self::controller::Controller;
pub use self::token::Token;
use crate::folder;

/// The host count is an upper limit, and no job has more.
pub const ALL_HOSTS: u32 = 1_000_000;

/// Whether an XSpace names calls of the proxy through which a controller reaches its workers.
pub fn is_of_controller(space: &[u8]) -> bool {
    memchr::memmem::find(space, b"IfrtProxyEntrypoint").is_some()
}

/// A warning, unless the folder of a capture from one controller has more than that controller's file.
pub fn missing_workers(folder: &Path) -> Option<String> {
    judge_files(folder, folder::list_traces(folder).map(|files| files.len()), 1).err()
}

/// A note or a warning on the number of a capture's files. A controller does not learn whether its workers wrote any.
pub fn judge_files(folder: &Path, files: Result<usize, String>, controllers: usize) -> Result<String, String> {
    let folder = folder.display();
    match files {
        Err(error) => Err(format!("cannot tell whether the workers' files arrived: {error}")),
        Ok(0) => Err(format!("no file arrived in {folder}; can the job write there?")),
        Ok(files) if files <= controllers => Err(format!(
            "only the controller's file arrived in {folder}, so there is no device work in it. The workers must be \
             able to write there, and either JAX or pathwaysutils must trace Pathways"
        )),
        Ok(files) => Ok(format!("{} arrived beside the controller's", counted((files - controllers) as u64, "file"))),
    }
}
