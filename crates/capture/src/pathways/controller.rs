//! A client of the HTTP server that `pathwaysutils` puts in the place of JAX's. Its errors complete a sentence that
//! begins with the host.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::redirect::Policy;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};

use super::Token;
use crate::grpc::{cause, shortened};
use crate::{Address, Levels, Mode, Plan, folder};

/// Its replies are a few hundred bytes.
const LARGEST_REPLY: usize = 1 << 20;

pub struct Controller {
    pub address: Address,
    http: reqwest::Client,
}

impl Controller {
    /// The server's description of itself needs no token and starts nothing, so the token goes to no other server.
    pub async fn find(address: &Address) -> Option<Self> {
        // The client wants a provider even without TLS. If one is installed already, that will do.
        #[allow(deprecated, reason = "the stores' provider, and the only one that is built")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A proxy or a redirect would take the token elsewhere. Without roots, a machine needs no certificates.
        let builder = reqwest::Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only([]);
        // The server closes idle connections, and a capture is not a request to send twice.
        let http = builder.pool_max_idle_per_host(0).build().ok()?;
        let description = body(http.get(address.url("/openapi.json")).send().await.ok()?).await;
        description["paths"]["/profiling"]["post"].is_object().then(|| Self { address: address.clone(), http })
    }

    /// Fails if it cannot do what is asked at all.
    pub fn check(&self, plan: &Plan) -> Result<(), String> {
        if !matches!(plan.mode, Mode::Timed(_)) {
            return Err("is a pathwaysutils server, which has no continuous mode".to_owned());
        }
        if !folder::for_the_job(&plan.logdir).starts_with("gs://") {
            return Err(
                "is a pathwaysutils server, which writes only to a log folder that begins with gs://".to_owned()
            );
        }
        Ok(())
    }

    /// What of the plan it will not honour.
    pub fn limits(&self, plan: &Plan) -> Vec<&'static str> {
        let hosts = "is a pathwaysutils server, which traces one worker host; `steplens.trace` in the job traces all";
        let has_options = plan.levels != Levels::USUAL || !plan.settings.is_empty();
        let limits = [(plan.pathways_hosts != Some(1), hosts), (has_options, "takes no tracer levels or options")];
        limits.into_iter().filter_map(|(applies, limit)| applies.then_some(limit)).collect()
    }

    /// Returns when the job has written its files.
    pub async fn profile(&self, plan: &Plan, duration: Duration) -> Result<(), String> {
        let order =
            json!({"duration_ms": duration.as_millis() as u64, "repository_path": folder::for_the_job(&plan.logdir)});
        let mut request = self
            .http
            .post(self.address.url("/profiling"))
            .header(CONTENT_TYPE, "application/json")
            .body(order.to_string());
        if let Some(token) = &plan.token {
            request = request.header(AUTHORIZATION, token.header()?);
        }
        let reply = request.send().await.map_err(|error| format!("was lost: {}", cause(&error)))?;
        match reply.status() {
            StatusCode::OK => Ok(()),
            StatusCode::UNAUTHORIZED if plan.token.is_some() => {
                Err(format!("refuses the token in {}", Token::VARIABLE))
            }
            StatusCode::UNAUTHORIZED => Err(format!("wants a token; set {} as it is in the job", Token::VARIABLE)),
            status => {
                let reply = body(reply).await;
                let detail = reply["detail"].as_str().unwrap_or("the job's log may tell why");
                let detail = plan.token.as_ref().map_or(detail.to_owned(), |token| token.hide_in(detail));
                // It gives this status for workers that fail to start, too.
                let is_busy = status == StatusCode::CONFLICT && detail.contains("already");
                Err(if is_busy {
                    "is busy with another capture, or a trace that the job itself is taking".to_owned()
                } else {
                    format!("failed ({status}): {}", shortened(&detail))
                })
            }
        }
    }
}

/// Null unless it is JSON of a likely size.
async fn body(mut reply: Response) -> Value {
    let mut bytes = Vec::new();
    while let Ok(Some(chunk)) = reply.chunk().await
        && bytes.len() < LARGEST_REPLY
    {
        bytes.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&bytes).unwrap_or_default()
}
