//! Why a store cannot be used.
//!
//! The library's own errors quote the request's URL and the server's reply, and either can hold a credential. So a
//! message is made of our words, the status and the reply's error code.

use std::error::Error as StdError;
use std::io;
use std::path::PathBuf;

use object_store::client::{HttpError, HttpErrorKind};
use thiserror::Error;

use crate::address::Cloud;
use crate::secrets::without_credentials;

/// A URL and what went wrong with it.
#[derive(Clone, Debug, Error)]
#[error("{}: {fault}", url.display())]
pub struct Error {
    /// Without credentials.
    pub url: PathBuf,
    /// The fault.
    pub fault: Fault,
}

/// What went wrong, without the URL.
#[derive(Clone, Debug, Error)]
pub enum Fault {
    /// The store refused the credentials, or there are none.
    #[error("access denied: {0}")]
    Denied(String),
    /// There is no such bucket or object.
    #[error("not found: {0}")]
    Missing(&'static str),
    /// No connection could be made.
    #[error("the store cannot be reached ({0}); check the network and the endpoint")]
    Unreachable(String),
    /// A transfer broke off, and so did its retries.
    #[error("the transfer was interrupted ({0}), and retries did not help; try again")]
    Interrupted(String),
    /// The object was replaced between two requests.
    #[error("the object changed while it was being read; try again when it is complete")]
    Changed,
    /// The URL, the configuration or the request is at fault.
    #[error("{0}")]
    Invalid(String),
    /// This machine's disk is at fault.
    #[error("{0}")]
    Local(String),
}

const NO_BUCKET: &str = "there is no such bucket";
pub const NO_OBJECT: &str = "the bucket has no object or folder of this name";

/// Parts of the URLs at which machines in the clouds get their credentials, which is tried when nothing else is set.
const METADATA_PATHS: [&str; 4] = ["/latest/api/token", "/latest/meta-data/", "/computeMetadata/", "/identity/oauth2/"];
/// The same for exchanging a credential for a token.
const TOKEN_PATHS: [&str; 3] = ["oauth2.googleapis.com", "/oauth2/v2.0/token", "AssumeRoleWithWebIdentity"];
/// Codes that come with status 400, although the credentials are at fault.
const DENIAL_CODES: [&str; 4] = ["ExpiredToken", "InvalidToken", "InvalidAuthenticationInfo", "InvalidSecurity"];

impl Fault {
    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Interrupted(_) | Self::Changed | Self::Local(_))
    }

    /// The fault inside an [`io::Error`] that was made from one.
    pub fn within(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    pub(crate) fn of(error: &object_store::Error, cloud: Cloud) -> Self {
        let causes = || std::iter::successors(Some(error as &dyn StdError), |&error| error.source());
        let text = error.to_string();
        let request = text.split(" - ").next().unwrap_or_default();
        let status = text.split_once("status code: ").and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
        let code = text.split_once("<Code>").and_then(|(_, rest)| Some(rest.split_once('<')?.0));
        let code = code.filter(|code| code.len() < 64 && code.chars().all(|c| c.is_ascii_alphabetic()));
        let answer = status.map(|status| status.to_string()).into_iter().chain(code.map(str::to_owned));
        let answer = format!("the store answered {}", answer.collect::<Vec<_>>().join(" "));
        let innermost = || plain(&causes().last().map(ToString::to_string).unwrap_or_default());
        let variables = match cloud {
            Cloud::Amazon => "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            Cloud::Google => "GOOGLE_APPLICATION_CREDENTIALS, or `gcloud auth application-default login`",
            Cloud::Azure => "AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_KEY",
        };
        if METADATA_PATHS.iter().any(|path| request.contains(path)) {
            return Self::Denied(format!("no credentials were found; they come from {variables}"));
        }
        let is_denial = code.is_some_and(|code| DENIAL_CODES.contains(&code))
            || (status == Some(400) && TOKEN_PATHS.iter().any(|path| request.contains(path)));
        match status {
            _ if is_denial || matches!(status, Some(401 | 403)) => {
                Self::Denied(format!("{answer}; check the credentials ({variables}) and their rights"))
            }
            Some(404) if matches!(code, Some("NoSuchBucket" | "ContainerNotFound")) => Self::Missing(NO_BUCKET),
            Some(404) => Self::Missing(NO_OBJECT),
            Some(412 | 416) => Self::Changed,
            Some(408 | 429 | 500 | 502..) => Self::Interrupted(answer),
            _ if code == Some("AuthorizationHeaderMalformed") || text.contains("redirect without LOCATION") => {
                Self::Invalid("the bucket is in another region; set AWS_REGION".to_owned())
            }
            Some(_) => Self::Invalid(answer),
            None => match causes().find_map(|cause| cause.downcast_ref::<HttpError>()).map(HttpError::kind) {
                Some(HttpErrorKind::Connect) => Self::Unreachable(innermost()),
                Some(_) => Self::Interrupted(innermost()),
                None if matches!(error, object_store::Error::NotFound { .. }) => Self::Missing(NO_OBJECT),
                None => Self::Invalid(format!("the store's answer cannot be used: {}", innermost())),
            },
        }
    }
}

/// The beginning of a library's message, up to where it may quote a key file or a reply.
pub fn plain(message: &str) -> String {
    let message = without_credentials(message);
    let start = message.split(['{', '<', '\n']).next().unwrap_or_default();
    start.split("string \"").next().unwrap_or_default().trim_end_matches([' ', ':']).to_owned()
}

impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::Denied(_) => io::ErrorKind::PermissionDenied,
            Fault::Missing(_) => io::ErrorKind::NotFound,
            Fault::Unreachable(_) => io::ErrorKind::ConnectionRefused,
            // Not `Interrupted`, which asks every loop that reads to try again.
            Fault::Interrupted(_) => io::ErrorKind::ConnectionAborted,
            Fault::Changed | Fault::Invalid(_) | Fault::Local(_) => io::ErrorKind::Other,
        };
        Self::new(kind, fault)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(text: &str) -> String {
        Fault::of(&object_store::Error::Generic { store: "S3", source: text.into() }, Cloud::Amazon).to_string()
    }

    #[test]
    fn a_message_has_the_code_of_a_reply_and_nothing_else_of_it() {
        let reply = "status code: 400 Bad Request: <Error><Code>ExpiredToken</Code><Token-0>hunter2</Token-0></Error>";
        let message = message(&format!("Error performing GET http://localhost/a?sig=hunter2 in 1s - {reply}"));
        assert!(message.starts_with("access denied: the store answered 400 ExpiredToken;"), "{message}");
        assert!(!message.contains("hunter2"));
    }

    #[test]
    fn the_lack_of_credentials_and_the_wrong_region_are_named() {
        let probe = "Error performing PUT http://localhost/latest/api/token in 6s - HTTP error: error sending request";
        assert!(message(probe).starts_with("access denied: no credentials were found"));
        assert!(message("Error performing GET - Received redirect without LOCATION").ends_with("set AWS_REGION"));
    }
}
