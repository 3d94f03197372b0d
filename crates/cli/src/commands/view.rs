//! `steplens view`: serves the viewer.

use steplens_server::{Server, Settings};

use crate::args::ViewArguments;
use crate::failure::Failure;
use crate::session::load_rules;
use crate::terminal;

/// A port that stays the same from one start to the next keeps links and tunnels working.
const USUAL_PORTS: std::ops::Range<u16> = 7837..7857;

const TFPROF_PORT: u16 = 7007;

pub fn view(arguments: &ViewArguments) -> Result<(), Failure> {
    let contexts = &arguments.profile_context_path;
    let usual_ports = (!contexts.is_empty()).then_some(TFPROF_PORT).into_iter().chain(USUAL_PORTS).chain([0]);
    let settings = Settings {
        paths: arguments.paths.iter().chain(&arguments.logdir).chain(contexts).cloned().collect(),
        host: arguments.host.clone(),
        ports: arguments.port.map_or_else(|| usual_ports.collect(), |port| vec![port]),
        allowed_hosts: arguments.allowed_hosts.clone(),
        memory_bytes: (arguments.memory_mb * 1e6) as usize,
        rules: load_rules(&arguments.knowledge)?,
        sources: arguments.sources.clone(),
        source_prefix: arguments.src_prefix.clone(),
        is_private: arguments.private,
        hide_capture: arguments.hide_capture_profile_button,
    };
    arguments.needless.names().for_each(|flag| terminal::note(&format!("XProf's {flag} has no effect here")));
    let server = Server::bind(settings).map_err(Failure::input)?;
    let url = server.url();
    terminal::print(&format!("{url}\n"))?;
    if arguments.private {
        // The pipe closes however the parent ends, even if it is killed.
        std::thread::spawn(|| {
            let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
            std::process::exit(0)
        });
    } else {
        terminal::note("the viewer runs until Ctrl-C");
    }
    // Without a display, the system would start a text browser in this terminal.
    let has_display = cfg!(not(target_os = "linux"))
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].iter().any(|name| std::env::var_os(name).is_some());
    if !arguments.no_open
        && has_display
        && let Err(error) = open::that_detached(&url)
    {
        terminal::note(&format!("no browser could be opened ({error}); open the URL yourself"));
    }
    server.run().map_err(|error| Failure::input(format!("the server stopped: {error}")))
}
