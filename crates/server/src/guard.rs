//! Who may ask.
//!
//! On loopback, the danger is a web page in the user's browser, so a request must name a local host and come from
//! the viewer's own origin. On any other address it is everyone on the network, so every path begins with a secret.
//! Since the app's URLs are relative, that needs neither a cookie nor any code in the app.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

use crate::refusal::Refusal;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'";

#[derive(Debug)]
pub struct Guard {
    token: Option<String>,
    allowed_hosts: Vec<String>,
}

impl Guard {
    pub fn new(needs_token: bool, allowed_hosts: Vec<String>) -> Result<Self, getrandom::Error> {
        let allowed_hosts = allowed_hosts.iter().map(|name| name.trim().to_owned()).collect();
        let token = || Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?));
        Ok(Self { token: needs_token.then(token).transpose()?, allowed_hosts })
    }

    /// What every path begins with.
    pub fn prefix(&self) -> String {
        self.token.as_ref().map_or(String::new(), |token| format!("/{token}"))
    }

    pub fn protect(self, routes: Router) -> Router {
        let routes = if self.token.is_some() { Router::new().nest_service(&self.prefix(), routes) } else { routes };
        routes.layer(middleware::from_fn_with_state(Arc::new(self), admit))
    }

    fn check(&self, path: &str, headers: &HeaderMap) -> Result<(), Refusal> {
        let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let forbid = |reason: String| Err(Refusal(StatusCode::FORBIDDEN, reason));
        let host = text("host").unwrap_or_default();
        match &self.token {
            // Digests are compared, so that the time taken tells nothing of the token.
            Some(token) if Sha256::digest(path.split('/').nth(1).unwrap_or_default()) != Sha256::digest(token) => {
                return forbid("this address needs the token in the URL that steplens printed".to_owned());
            }
            None if !is_local(name_of(host)) && !self.is_allowed(host) && !self.fits_pattern(host) => {
                return forbid(format!(
                    "the host `{host}` is foreign; if it is your proxy, pass it to --allowed-hosts"
                ));
            }
            _ => {}
        }
        let is_own = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, from)| {
                // A pattern covers other people's sites too, so the browser must vouch for such an origin.
                let is_vouched_for = self.fits_pattern(from) && text("sec-fetch-site") == Some("same-origin");
                from.eq_ignore_ascii_case(host) || self.is_allowed(from) || is_vouched_for
            })
        };
        // A script or an image tag sends no origin. Following a link to the page is fine.
        let is_embedded = matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
            && text("sec-fetch-mode") != Some("navigate");
        if is_embedded || !text("origin").is_none_or(is_own) {
            return forbid("the request comes from a foreign origin".to_owned());
        }
        Ok(())
    }

    fn is_allowed(&self, authority: &str) -> bool {
        self.allowed_hosts
            .iter()
            .any(|allowed| [authority, name_of(authority)].iter().any(|name| name.eq_ignore_ascii_case(allowed)))
    }

    fn fits_pattern(&self, authority: &str) -> bool {
        let name = name_of(authority).to_ascii_lowercase();
        let mut endings = self.allowed_hosts.iter().filter_map(|allowed| allowed.strip_prefix('*'));
        endings.any(|ending| ending.is_empty() || (ending.starts_with('.') && name.ends_with(&ending.to_lowercase())))
    }
}

/// Without the port, which a tunnel may change.
fn name_of(authority: &str) -> &str {
    authority
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(authority, |(name, _)| name)
}

fn is_local(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match (guard.check(request.uri().path(), request.headers()), &guard.token) {
        (Err(refusal), _) => refusal.into_response(),
        (Ok(()), Some(token)) if request.uri().path() == guard.prefix() => {
            Redirect::temporary(&format!("{token}/")).into_response()
        }
        _ => next.run(request).await,
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Binding such an address takes a network namespace, which not every machine gives to a test.
    #[test]
    fn another_address_than_loopback_needs_its_own_token() {
        let guard = || Guard::new(true, Vec::new()).unwrap();
        let (guard, other) = (guard(), guard());
        let headers = HeaderMap::from_iter([(header::HOST, HeaderValue::from_static("localhost"))]);
        assert!(guard.check(&format!("{}/api/runs", guard.prefix()), &headers).is_ok());
        for path in ["/".to_owned(), "/api/runs".to_owned(), other.prefix(), guard.prefix()[..20].to_owned()] {
            assert!(guard.check(&path, &headers).is_err(), "{path}");
        }
    }
}
