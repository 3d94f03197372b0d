//! The routes. Each is a plain function from parameters to a reply, run off the thread that moves bytes.

mod capture;
mod diff;
mod links;
mod tables;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use serde_json::json;
use steplens_analysis::{Report, Selection};

use crate::app::App;
use crate::captures::Captures;
use crate::library::Library;
use crate::open_run::OpenRun;
use crate::params::{Params, required};
use crate::refusal::Refusal;
use crate::sources::Sources;
use crate::{flames, replies, stacks};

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
        .route("/api/report", of_run(report))
        .route("/api/tables", route(&library, |_, _| json(replies::tables())))
        .route("/api/tables/{name}", table)
        .route("/api/available", of_run(|run, _| json(json!({"tables": run.available()?}))))
        .route("/api/source", route(&library, move |library, params| source(library, &sources, params)))
        .route("/api/flame", of_run(flame))
        .route("/api/stacks", of_run(|run, _| json(stacks::offers(&run.query(&Selection::default())?)?)))
        .route("/api/call-graph", of_run(call_graph))
        .route("/api/diff", route(&library, diff::diff))
        .route("/api/diff/flame", route(&library, diff::flame))
        .route("/api/tracks", of_run(|run, _| json(replies::tracks(run.timeline()?))))
        .route("/api/timeline", of_run(timeline::slice))
        .route("/api/event", of_run(timeline::event))
        .route("/api/critical-path", of_run(timeline::critical_path))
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
    let Query(params) =
        Query::<BTreeMap<_, _>>::try_from_uri(&uri).map_err(|error| Refusal::bad_request(error.body_text()))?;
    let answered = tokio::task::spawn_blocking(move || answer(&Params(params))).await;
    answered.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}

fn json(text: impl ToString) -> Reply {
    Ok(([(header::CONTENT_TYPE, "application/json")], text.to_string()).into_response())
}

fn report(run: &OpenRun, params: &Params) -> Reply {
    let top = params.number("limit", 0..=tables::MAX_PAGE)?.unwrap_or(Report::USUAL_TOP);
    json(steplens_output::report_json(&Report::new(&run.query(&params.selection()?)?, top)?))
}

fn flame(run: &OpenRun, params: &Params) -> Reply {
    let selection = params.selection()?;
    let query = run.query(&selection)?;
    let by = params.choice("by", flames::kinds(&query)?.iter().map(|(name, by)| (name.as_str(), *by)))?;
    json(by.reply(&by.nodes(&query, params.choice("direction", flames::DIRECTIONS)?)?))
}

fn call_graph(run: &OpenRun, params: &Params) -> Reply {
    json(stacks::call_graph(&run.query(&params.selection()?)?, params.settings())?)
}

/// The run's own text goes first, since the file on disk may have been edited since. The folders need no run.
fn source(library: &Arc<Library>, sources: &Sources, params: &Params) -> Reply {
    let (file, run) = (required("file", params.text("file"))?, library.run(params.text("run")).ok());
    let embedded = run.as_ref().and_then(|run| run.embedded().ok()?.text(file));
    let text = embedded.map_or_else(|| sources.text(file), |text| Ok(text.to_owned()));
    let mut reply = json!({"file": file, "text": text.as_ref().ok(), "reason": text.as_ref().err(), "embedded": embedded.is_some()});
    if let Some(link) = sources.link(file) {
        reply["link"] = link.into();
    }
    json(reply)
}
