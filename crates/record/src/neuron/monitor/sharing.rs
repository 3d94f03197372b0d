//! Lets the recorders of one machine share one monitor.
//!
//! Whoever holds an abstract socket runs it, and sends each report to the others, after its length. The kernel frees the
//! name however its holder ends, and then the first of the others to notice takes over. Nobody ever waits for another.

use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;

use nix::sys::socket::{AddressFamily, SockFlag, SockType, UnixAddr, connect, socket};
use steplens_neuron::monitor::Report;

use super::{LONGEST_REPORT, read_available};

const MOST_FOLLOWERS: usize = 1024;

/// The socket's name for the monitor at `program`, which is the same by whatever link that is found.
pub fn name(program: &Path) -> io::Result<String> {
    let file = program.metadata()?;
    Ok(format!("steplens/neuron-monitor/{}/{}", file.dev(), file.ino()))
}

pub struct Leader {
    listener: UnixListener,
    followers: Vec<UnixStream>,
}

impl Leader {
    pub fn claim(name: &str) -> io::Result<Self> {
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name)?)?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, followers: Vec::new() })
    }

    /// A follower that does not keep up is dropped, and connects again.
    pub fn share(&mut self, report: &Report) {
        let waiting = self.listener.incoming().map_while(Result::ok).take(MOST_FOLLOWERS - self.followers.len());
        self.followers.extend(waiting.filter(|follower| follower.set_nonblocking(true).is_ok()));
        let body = report.to_bytes();
        let message = [&(body.len() as u32).to_le_bytes(), &body[..]].concat();
        self.followers.retain_mut(|follower| follower.write_all(&message).is_ok());
    }
}

pub struct Follower {
    leader: UnixStream,
    unread: Vec<u8>,
}

impl Follower {
    pub fn connect(name: &str) -> io::Result<Self> {
        // The standard library's `connect` would wait while a stopped leader's queue is full.
        let flags = SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC;
        let leader = socket(AddressFamily::Unix, SockType::Stream, flags, None)?;
        connect(leader.as_raw_fd(), &UnixAddr::new_abstract(name.as_bytes())?)?;
        Ok(Self { leader: leader.into(), unread: Vec::new() })
    }

    /// Adds the reports that have come, and tells whether more may.
    pub fn read(&mut self, reports: &mut Vec<Report>) -> bool {
        let is_open = read_available(&mut self.leader, &mut self.unread);
        let mut rest = &self.unread[..];
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((body, next)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
        {
            reports.extend(Report::from_bytes(body));
            rest = next;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        is_open && self.unread.len() <= LONGEST_REPORT
    }
}
