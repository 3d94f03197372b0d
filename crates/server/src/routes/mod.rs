//! The routes. Each is a plain function from parameters to a reply, run off the thread that moves bytes.

mod abandon;
mod capture;
mod diff;
mod links;
mod source;
mod summaries;
mod tables;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use serde_json::{Value as Json, json};

use self::abandon::CancelOnDrop;
use crate::app::App;
use crate::captures::Captures;
use crate::library::Library;
use crate::open_run::OpenRun;
use crate::params::Params;
use crate::refusal::Refusal;
use crate::replies;
use crate::sources::Sources;

type Reply = Result<Response, Refusal>;

pub fn router(library: Arc<Library>, app: App, sources: Sources, captures: Captures) -> Router {
    let sources = Arc::new(sources);
    let file = |kind: &'static str, text: &str| {
        let bytes = axum::body::Bytes::copy_from_slice(text.as_bytes());
        get(move || async move { ([(header::CONTENT_TYPE, kind)], bytes) })
    };
    let of_run = |answer: fn(&OpenRun, &Params) -> Reply| {
        route(&library, move |library, params| answer(&*library.run(params.text("run"))?, params))
    };
    let kept = |name: &'static str, answer: fn(&OpenRun, &Params) -> Result<Json, Refusal>| {
        route(&library, move |library, params| {
            let (run, key) = (library.run(params.text("run"))?, format!("{name} {:?}", params.values));
            json(run.reply(key, || Ok(answer(&run, params)?.to_string()))?)
        })
    };
    let for_tables = Arc::clone(&library);
    let table = get(move |name: Result<Path<String>, _>, uri: Uri| {
        blocking(uri, move |params| {
            let name = name.map_or_else(|_| String::new(), |Path(name)| name);
            tables::table(&name, || for_tables.run(params.text("run")), params)
        })
    });
    Router::new()
        .route("/", first_page(&library, &app, "./"))
        .route("/index.html", first_page(&library, &app, "index.html"))
        .route("/app.js", file("text/javascript; charset=utf-8", &app.script))
        .route("/app.css", file("text/css; charset=utf-8", &app.styles))
        .route("/api/runs", route(&library, |library, _| json(library.list())))
        .route("/api/report", kept("report", summaries::report))
        .route("/api/tables", route(&library, |_, _| json(replies::tables())))
        .route("/api/tables/{name}", table)
        .route("/api/available", kept("available", summaries::available))
        .route("/api/source", route(&library, move |library, params| source::source(library, &sources, params)))
        .route("/api/flame", kept("flame", summaries::flame))
        .route("/api/stacks", kept("stacks", summaries::stacks))
        .route("/api/call-graph", kept("call-graph", summaries::call_graph))
        .route("/api/diff", route(&library, diff::diff))
        .route("/api/diff/flame", route(&library, diff::flame))
        .route("/api/tracks", of_run(timeline::tracks))
        .route("/api/timeline", of_run(timeline::slice))
        .route("/api/event", of_run(timeline::event))
        .route("/api/critical-path", kept("critical-path", timeline::critical_path))
        .route("/api/search", of_run(timeline::search))
        .method_not_allowed_fallback(|| async {
            Refusal(StatusCode::METHOD_NOT_ALLOWED, "only GET is answered".to_owned())
        })
        .merge(capture::router(captures))
        .fallback(|| async { Refusal::not_found("there is no such page") })
}

/// `itself` is relative, since a proxy may put anything before it.
fn first_page(library: &Arc<Library>, app: &App, itself: &'static str) -> MethodRouter {
    let page = axum::body::Bytes::copy_from_slice(app.page.as_bytes());
    route(library, move |library, params| {
        if links::KEYS.iter().any(|key| params.text(key).is_some()) {
            return Ok(Redirect::temporary(&format!("{itself}#{}", links::fragment(library, params))).into_response());
        }
        Ok(([(header::CONTENT_TYPE, "text/html; charset=utf-8")], page.clone()).into_response())
    })
}

fn route(
    library: &Arc<Library>,
    answer: impl Fn(&Arc<Library>, &Params) -> Reply + Clone + Send + Sync + 'static,
) -> MethodRouter {
    let library = Arc::clone(library);
    get(move |uri: Uri| blocking(uri, move |params| answer(&library, params)))
}

async fn blocking(uri: Uri, answer: impl FnOnce(&Params) -> Reply + Send + 'static) -> Reply {
    let Query(values) =
        Query::<BTreeMap<_, _>>::try_from_uri(&uri).map_err(|error| Refusal::bad_request(error.body_text()))?;
    let waiting = CancelOnDrop::default();
    let params = Params { values, cancel: waiting.switch() };
    let answered = tokio::task::spawn_blocking(move || answer(&params)).await;
    answered.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}

fn json(text: impl ToString) -> Reply {
    Ok(([(header::CONTENT_TYPE, "application/json")], text.to_string()).into_response())
}
