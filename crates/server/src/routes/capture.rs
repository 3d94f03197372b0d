//! The routes of the capture dialog, which are the only ones that act.
//!
//! The guard has refused what a browser marks as foreign. These also want a header that no form, link or image can
//! send, and that another origin's script could send only after a preflight, which is never granted.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use serde::Deserialize;
use steplens_capture::{ALL_HOSTS, Levels, Mode, Plan};

use super::{Reply, json};
use crate::captures::Captures;
use crate::refusal::Refusal;

const PROOF: &str = "X-Steplens-Capture";
/// Each takes a connection.
const MOST_HOSTS: usize = 4096;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    addresses: Vec<String>,
    duration_ms: u64,
    #[serde(default)]
    delay_ms: u64,
    host_tracer_level: Option<u8>,
    device_tracer_level: Option<u8>,
    python_tracer_level: Option<u8>,
    #[serde(default)]
    settings: Vec<String>,
    #[serde(default)]
    pathways: bool,
    pathways_hosts: Option<u32>,
}

pub fn router(captures: Captures) -> Router {
    Router::new()
        .route("/api/capture", get(async |State(captures): State<Arc<Captures>>| json(captures.state())).post(start))
        .route("/api/capture/stop", post(stop))
        .method_not_allowed_fallback(async || Refusal(StatusCode::METHOD_NOT_ALLOWED, "this takes a POST".to_owned()))
        .with_state(Arc::new(captures))
}

async fn start(State(captures): State<Arc<Captures>>, headers: HeaderMap, body: Bytes) -> Reply {
    check_own(&headers)?;
    let logdir = captures.logdir()?;
    let order: Order = serde_json::from_slice(&body).map_err(|error| Refusal::bad_request(error.to_string()))?;
    captures.start(order.plan(logdir)?)?;
    json(captures.state())
}

async fn stop(State(captures): State<Arc<Captures>>, headers: HeaderMap) -> Reply {
    check_own(&headers)?;
    captures.logdir()?;
    captures.stop();
    json(captures.state())
}

fn check_own(headers: &HeaderMap) -> Result<(), Refusal> {
    if headers.contains_key(PROOF) && headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin") {
        return Ok(());
    }
    Err(Refusal(StatusCode::FORBIDDEN, format!("a capture needs the header {PROOF}, from the viewer's own origin")))
}

impl Order {
    fn plan(self, logdir: PathBuf) -> Result<Plan, Refusal> {
        if self.addresses.len() > MOST_HOSTS {
            return Err(Refusal::bad_request(format!("the viewer captures at most {MOST_HOSTS} hosts")));
        }
        let usual = Levels::USUAL;
        Ok(Plan {
            delay: Duration::from_millis(self.delay_ms),
            levels: Levels {
                host: self.host_tracer_level.unwrap_or(usual.host),
                device: self.device_tracer_level.unwrap_or(usual.device),
                python: self.python_tracer_level.unwrap_or(usual.python),
                ..usual
            },
            settings: parse_all(&self.settings)?,
            pathways_hosts: self.pathways_hosts.or(self.pathways.then_some(ALL_HOSTS)),
            ..Plan::new(parse_all(&self.addresses)?, logdir, Mode::Timed(Duration::from_millis(self.duration_ms)))
        })
    }
}

fn parse_all<T: FromStr<Err = &'static str>>(texts: &[String]) -> Result<Vec<T>, Refusal> {
    let parse = |text: &String| text.parse().map_err(|wanted| Refusal::bad_request(format!("`{text}`: {wanted}")));
    texts.iter().map(parse).collect()
}
