//! The flags of `view`, which include those of XProf's server and of the TFProf UI.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::{Knowledge, PATHS, positive};

#[derive(Debug, Args)]
pub struct ViewArguments {
    #[arg(help = PATHS, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    #[arg(required_unless_present_any = ["logdir", "profile_context_path"])]
    pub paths: Vec<PathBuf>,
    /// A further PATH, as XProf and TensorBoard take it
    #[arg(long, value_name = "PATH", value_hint = ValueHint::DirPath)]
    pub logdir: Vec<PathBuf>,
    /// A further PATH, as the TFProf UI takes it. With it, the first port to try is that UI's 7007
    #[arg(long = "profile_context_path", value_name = "PATH", value_parser = from_home)]
    #[arg(alias = "profile-context-path", value_hint = ValueHint::AnyPath)]
    pub profile_context_path: Vec<PathBuf>,
    /// The port to listen on; 0 is any free one [default: 7837, or the next that is free]
    #[arg(long, visible_alias = "server_port", value_name = "N")]
    pub port: Option<u16>,
    /// The address to listen on. Any but loopback needs the token in the printed URL
    #[arg(long, value_name = "H", default_value = "127.0.0.1")]
    pub host: String,
    /// Do not open a browser
    #[arg(long, visible_alias = "nobrowser")]
    pub no_open: bool,
    /// Open one after all
    #[arg(long, hide = true, overrides_with = "no_open")]
    browser: bool,
    /// Host names under which a proxy offers the viewer, with commas between; *.DOMAIN and * stand for many
    #[arg(long, alias = "allowed_hosts", value_name = "NAMES", value_delimiter = ',')]
    pub allowed_hosts: Vec<String>,
    /// Serve the program that starts this: ask for a token on loopback too, and end when standard input does
    #[arg(long)]
    pub private: bool,
    /// Offer no capture from running jobs
    #[arg(long, alias = "hide_capture_profile_button")]
    pub hide_capture_profile_button: bool,
    /// Evict the least recently used runs when the loaded ones take more than this. A larger run stays on disk
    #[arg(long, value_name = "MB", default_value_t = 4000.0, value_parser = positive)]
    pub memory_mb: f64,
    /// A folder with the program's code, for the source view. No other code is ever read
    #[arg(long = "source", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub sources: Vec<PathBuf>,
    /// Link each source file to PREFIX/FILE, as in a code browser
    #[arg(long, alias = "src_prefix", value_name = "PREFIX", value_hint = ValueHint::Url)]
    pub src_prefix: Option<String>,
    #[command(flatten)]
    pub needless: Needless,
    #[command(flatten)]
    pub knowledge: Knowledge,
}

/// A shell leaves the `~` of `--flag=~/path` as it is.
fn from_home(path: &str) -> Result<PathBuf, std::convert::Infallible> {
    let below = std::path::Path::new(path).strip_prefix("~").ok();
    Ok(std::env::home_dir().zip(below).map_or_else(|| path.into(), |(home, below)| home.join(below)))
}

/// XProf's flags that have no counterpart, taken so that its command lines work as they are.
#[derive(Debug, Args)]
pub struct Needless {
    #[arg(long = "grpc_port", hide = true)]
    grpc_port: Option<String>,
    #[arg(long = "worker_service_address", hide = true)]
    worker_service_address: Option<String>,
    #[arg(long = "max_concurrent_worker_requests", hide = true)]
    max_concurrent_worker_requests: Option<String>,
    #[arg(long = "enable_tab_name_label", hide = true)]
    enable_tab_name_label: bool,
}

impl Needless {
    /// Those that were given.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            ("--grpc_port", self.grpc_port.is_some()),
            ("--worker_service_address", self.worker_service_address.is_some()),
            ("--max_concurrent_worker_requests", self.max_concurrent_worker_requests.is_some()),
            ("--enable_tab_name_label", self.enable_tab_name_label),
        ];
        flags.into_iter().filter_map(|(name, is_given)| is_given.then_some(name))
    }
}
