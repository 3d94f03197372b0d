//! The bearer token of a `pathwaysutils` server.

use std::fmt;

use reqwest::header::HeaderValue;

/// A secret that can be sent, and taken out of a text, but not printed.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// Where `pathwaysutils` has it, in the job and in its own client. A flag would show in the list of processes.
    pub const VARIABLE: &str = "PATHWAYS_PROFILING_AUTH_TOKEN";

    /// The token in [`Self::VARIABLE`], if any.
    pub fn from_environment() -> Option<Self> {
        let text = std::env::var_os(Self::VARIABLE)?;
        Some(Self(text.to_string_lossy().trim().to_owned())).filter(|token| !token.0.is_empty())
    }

    pub(super) fn header(&self) -> Result<HeaderValue, String> {
        let header = HeaderValue::from_str(&format!("Bearer {}", self.0));
        let mut header =
            header.map_err(|_| format!("cannot be sent {}, which has a control character", Self::VARIABLE))?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// A server or a proxy before it may quote the request in its refusal.
    pub(super) fn hide_in(&self, text: &str) -> String {
        text.replace(&self.0, "[token]")
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Token(..)")
    }
}
