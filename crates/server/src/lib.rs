//! The viewer: an HTTP API over the analyses, with the web app embedded, and the same app as one exported page.

mod app;
mod cache;
mod captures;
mod embedded;
mod export;
mod flames;
mod guard;
mod inline;
mod library;
mod open_run;
mod params;
mod presets;
mod refusal;
mod replies;
mod routes;
mod sources;
mod stacks;

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::serve::ListenerExt;
use steplens_analysis::Rules;

use self::app::App;
use self::captures::Captures;
pub use self::export::{ExportError, export_html};
use self::guard::Guard;
use self::library::Library;
use self::sources::Sources;

/// What to serve, and to whom.
#[derive(Debug)]
pub struct Settings {
    /// The files, folders and URLs to look under. Nothing else is read.
    pub paths: Vec<PathBuf>,
    /// The name or the address to listen on.
    pub host: String,
    /// The ports to try, in order; 0 is any free one.
    pub ports: Vec<u16>,
    /// Names under which a proxy offers the viewer.
    pub allowed_hosts: Vec<String>,
    /// Loaded runs are evicted to stay under this, and a run that is larger is read again for each question.
    pub memory_bytes: usize,
    /// Which work is communication.
    pub rules: Rules,
    /// The folders that source code may be shown from.
    pub sources: Vec<PathBuf>,
    /// What a link to a source file begins with.
    pub source_prefix: Option<String>,
    /// Whether loopback needs a token too, which keeps out the machine's other users.
    pub is_private: bool,
    /// Whether captures from running jobs are refused.
    pub hide_capture: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A server that is listening but not yet answering.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: Guard,
    app: App,
    library: Arc<Library>,
    sources: Sources,
    captures: Captures,
}

impl Server {
    /// Listens, and begins to look for runs. The error is a sentence for the user.
    pub fn bind(settings: Settings) -> Result<Self, String> {
        let Settings {
            paths,
            host,
            ports,
            allowed_hosts,
            memory_bytes,
            rules,
            sources,
            source_prefix,
            is_private,
            hide_capture,
        } = settings;
        let captures = Captures::new(&paths, hide_capture);
        let sources = Sources::list(&sources, source_prefix)?;
        let app = App::load().map_err(|error| error.to_string())?;
        let mut listener = Err("no port to listen on".to_owned());
        for port in ports {
            listener = listener.or_else(|_| {
                TcpListener::bind((host.as_str(), port))
                    .map_err(|error| format!("cannot listen on {host}, port {port}: {error}"))
            });
        }
        let listener = listener?;
        let address = listener.local_addr().map_err(|error| error.to_string())?;
        let guard = Guard::new(is_private || !address.ip().is_loopback(), allowed_hosts)
            .map_err(|error| format!("cannot make a token: {error}"))?;
        Ok(Self {
            listener,
            address,
            guard,
            app,
            sources,
            captures,
            library: Library::open(paths, memory_bytes, rules)?,
        })
    }

    /// Where a browser finds it, with the token if it needs one.
    pub fn url(&self) -> String {
        let ip = Some(self.address.ip()).filter(|ip| !ip.is_unspecified()).unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST));
        format!("http://{}{}/", SocketAddr::new(ip, self.address.port()), self.guard.prefix())
    }

    /// Answers requests until the process ends.
    pub fn run(self) -> io::Result<()> {
        let router = self.guard.protect(routes::router(self.library, self.app, self.sources, self.captures));
        self.listener.set_nonblocking(true)?;
        // One thread moves bytes; the work is done on the blocking pool.
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            // Without this, the end of a reply can wait 40 ms for an acknowledgement.
            let listener =
                tokio::net::TcpListener::from_std(self.listener)?.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, router).await
        })
    }
}
