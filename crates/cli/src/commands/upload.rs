//! `steplens upload`: copies traces to an object store.

use crate::args::UploadArguments;
use crate::failure::Failure;

pub fn upload(UploadArguments { path, url }: &UploadArguments) -> Result<(), Failure> {
    if !steplens_store::is_url(url) {
        return Err(Failure::Usage(format!("{} is not a gs://, s3:// or az:// URL", url.display())));
    }
    Ok(steplens_store::upload(path, url)?)
}
