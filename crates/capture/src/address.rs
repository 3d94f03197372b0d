//! Where a profiler server listens.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

/// A host and a port, with nothing in them that a URL or a file name would give a meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    host: String,
    port: u16,
}

impl Address {
    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{self}{path}")
    }

    /// The name that XLA's own client gives this host's file, but for an IPv6 address's brackets.
    pub(crate) fn file_stem(&self) -> String {
        format!("{}_{}", self.host.trim_matches(['[', ']']).replace(':', "_"), self.port)
    }
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let bare = ["grpc://", "http://"].iter().find_map(|scheme| text.strip_prefix(scheme)).unwrap_or(text);
        let parse = || {
            let (host, port) = bare.trim_end_matches('/').rsplit_once(':')?;
            let is_sound = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                Some(inner) => inner.parse::<Ipv6Addr>().is_ok(),
                None => {
                    host.starts_with(|c: char| c.is_ascii_alphanumeric())
                        && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
                }
            };
            let port = port.parse().ok().filter(|&port| port > 0 && is_sound)?;
            Some(Self { host: host.to_ascii_lowercase(), port })
        };
        parse().ok_or("expected HOST:PORT, such as localhost:9012 or [::1]:9012")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_give_plain_file_names() {
        for (text, stem) in [
            ("Worker-0.job:9012", "worker-0.job_9012"),
            ("grpc://10.0.0.2:8466", "10.0.0.2_8466"),
            ("[::1]:1", "__1_1"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().file_stem(), stem);
        }
        for text in ["", "host", ":1", "host:0", "host:65536", "::1:1", "../x:1", ".x:1", "user@host:1", "a/b:1"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
