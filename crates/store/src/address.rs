//! What a URL names. Keys are taken as written, without percent-decoding, as the clouds' own tools take them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use object_store::path::Path as Key;

use crate::error::{Error, Fault};
use crate::session::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cloud {
    Amazon,
    Google,
    Azure,
}

impl Cloud {
    /// What the names of its environment variables begin with.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Amazon => "AWS_",
            Self::Google => "GOOGLE_",
            Self::Azure => "AZURE_",
        }
    }
}

/// Whether the environment variable of this name is a setting of any cloud.
pub fn is_setting(name: &str) -> bool {
    SCHEMES.iter().any(|(_, cloud)| name.starts_with(cloud.prefix()))
}

const SCHEMES: [(&str, Cloud); 3] = [("s3", Cloud::Amazon), ("gs", Cloud::Google), ("az", Cloud::Azure)];

/// The shared access signatures that were taken off URLs, by the URL that each came with.
static SIGNATURES: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());

/// All that a client is made for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bucket {
    pub cloud: Cloud,
    /// Such as `s3://logs`.
    pub url: String,
    pub signature: Option<String>,
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.url)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub bucket: Bucket,
    pub key: Key,
    /// Whether it can only be a folder: it is a whole bucket, or ends in a slash.
    pub is_folder: bool,
}

/// Whether `path` is a URL, of a store or not, rather than the name of a file.
pub fn is_url(path: &Path) -> bool {
    path.to_str().and_then(Parts::of).is_some()
}

/// `path` as it may be shown: a URL loses its query and its password. The result still works within this process,
/// which remembers Azure's shared access signature.
pub fn public(path: &Path) -> PathBuf {
    let Some(Parts { scheme, authority, key, query }) = path.to_str().and_then(Parts::of) else {
        return path.to_owned();
    };
    let is_azure = scheme == "az";
    // Azure's `container@account` is no secret.
    let authority = match authority.rsplit_once('@') {
        Some((user, host)) if !is_azure || user.contains(':') => format!("***@{host}"),
        _ => authority.to_owned(),
    };
    let url = format!("{scheme}://{authority}{key}");
    match query {
        Some(query) if is_azure => drop(lock(&SIGNATURES).insert(url.clone().into(), query.to_owned())),
        Some(_) => return format!("{url}?{HIDDEN_QUERY}").into(),
        None => {}
    }
    url.into()
}

const HIDDEN_QUERY: &str = "***";

struct Parts<'a> {
    scheme: &'a str,
    authority: &'a str,
    /// With its leading slash.
    key: &'a str,
    query: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (scheme, rest) = text.split_once(":/")?;
        let is_scheme = scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
        // Python's `pathlib` folds the two slashes into one.
        let is_folded = || SCHEMES.iter().any(|&(name, _)| name == scheme).then_some(rest);
        let rest = rest.strip_prefix('/').or_else(is_folded).filter(|_| is_scheme)?;
        let (rest, query) = match rest.split_once('?') {
            Some((rest, query)) if query.contains('=') || query == HIDDEN_QUERY => (rest, Some(query)),
            _ => (rest, None),
        };
        let first_slash = |from: usize| rest[from..].find('/').map_or(rest.len(), |at| from + at);
        // A secret key may hold slashes.
        let has_password = rest[..first_slash(0)].contains(':');
        let (authority, key) = rest.split_at(first_slash(rest.find('@').filter(|_| has_password).unwrap_or(0)));
        Some(Self { scheme, authority, key, query })
    }
}

impl Address {
    pub fn parse(path: &Path) -> Result<Self, Error> {
        let url = public(path);
        let invalid = |reason: &str| Error { url: url.clone(), fault: Fault::Invalid(reason.to_owned()) };
        let parts = url.to_str().and_then(Parts::of).ok_or_else(|| invalid("this is no URL"))?;
        let scheme = SCHEMES.iter().find(|&&(name, _)| name == parts.scheme);
        let &(_, cloud) = scheme.ok_or_else(|| invalid("a URL must begin with gs://, s3:// or az://"))?;
        if parts.query.is_some() || parts.authority.starts_with("***@") {
            return Err(invalid("credentials belong in the environment, not in this URL"));
        }
        let is_allowed =
            |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) || (c == '@' && cloud == Cloud::Azure);
        if parts.authority.is_empty() || !parts.authority.chars().all(is_allowed) {
            return Err(invalid("it does not begin with a bucket's name"));
        }
        let key = Key::parse(parts.key).map_err(|_| invalid("a key can have no empty part, `.` or `..`"))?;
        let signatures = lock(&SIGNATURES);
        let signature = url.ancestors().find_map(|above| signatures.get(above)).cloned();
        let bucket = Bucket { cloud, url: format!("{}://{}", parts.scheme, parts.authority), signature };
        Ok(Self { bucket, key, is_folder: parts.key.is_empty() || parts.key.ends_with('/') })
    }

    /// The object `key` of the same bucket.
    pub fn at(&self, key: Key) -> Self {
        Self { bucket: self.bucket.clone(), key, is_folder: false }
    }

    pub fn url(&self) -> PathBuf {
        format!("{}/{}", self.bucket.url, self.key).into()
    }

    pub fn failed(&self, fault: Fault) -> Error {
        Error { url: self.url(), fault }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_credentials() {
        for (given, shown) in [
            ("logs/a?b=c", "logs/a?b=c"),
            ("c://logs", "c://logs"),
            ("gs:/bucket/logs", "gs://bucket/logs"),
            ("gs://bucket/me@host/what?.json", "gs://bucket/me@host/what?.json"),
            ("s3://ID:se/cret@bucket/logs", "s3://***@bucket/logs"),
            ("s3://bucket/a?X-Amz-Signature=1", "s3://bucket/a?***"),
            ("https://host:8/a?sig=1", "https://host:8/a?***"),
            ("az://box@me.blob.core.windows.net/a?sig=1", "az://box@me.blob.core.windows.net/a"),
        ] {
            assert_eq!(public(Path::new(given)).to_str(), Some(shown));
            assert_eq!(public(Path::new(shown)).to_str(), Some(shown));
        }
    }

    #[test]
    fn a_signature_serves_what_is_below_its_url() {
        let signature = |url: &str| Address::parse(Path::new(url)).unwrap().bucket.signature;
        assert_eq!(signature("az://box/logs/?sv=1&sig=2").as_deref(), Some("sv=1&sig=2"));
        assert_eq!(signature("az://box/logs/run/trace.json").as_deref(), Some("sv=1&sig=2"));
        assert_eq!(signature("az://box/other"), None);
    }
}
