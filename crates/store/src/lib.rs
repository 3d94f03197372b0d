//! Object stores: lists `gs://`, `s3://` and `az://` URLs, brings objects into a bounded local cache, and uploads.
//!
//! A URL travels as a [`Path`](std::path::Path), so that all else treats it as it treats a file's name. Every function
//! blocks, and may be called from any thread. No URL or error that leaves this crate holds a credential.

mod address;
mod cache;
mod client;
mod download;
mod error;
mod listing;
mod secrets;
mod session;
mod upload;

pub use address::{is_url, public};
pub use cache::cached_path;
pub use download::{Download, heads, open, read_range, read_text};
pub use error::{Error, Fault};
pub use listing::{Listing, Object, find, list};
pub use secrets::without_credentials;
pub use session::disconnect;
pub use upload::{Staged, check_writable, upload};
