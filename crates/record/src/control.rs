//! Lets another steplens pause and resume a recording.
//!
//! The recorder listens on an abstract socket that is named after its file, so nothing is left behind if it is killed.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use nix::sys::socket::{getsockopt, sockopt};
use nix::unistd::geteuid;

/// What a running recorder can be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Request {
    /// To take no samples for now.
    Pause = b'p',
    /// To take them again.
    Resume = b'r',
}

fn address(recording: &Path) -> io::Result<SocketAddr> {
    let file = recording.metadata()?;
    SocketAddr::from_abstract_name(format!("steplens/{}/{}", file.dev(), file.ino()))
}

/// Asks the recorder that is writing `recording`, and waits until it has heard.
pub fn ask(recording: &Path, request: Request) -> io::Result<()> {
    let mut recorder = UnixStream::connect_addr(&address(recording)?)
        .map_err(|_| io::Error::other("no steplens on this machine is writing it"))?;
    recorder.set_read_timeout(Some(Duration::from_secs(10)))?;
    let exchange = recorder.write_all(&[request as u8]).and_then(|()| recorder.read_exact(&mut [0]));
    exchange.map_err(|_| io::Error::other("its recorder did not answer; it may be stopped, or another user's"))
}

#[derive(Debug)]
pub struct Listener(UnixListener);

impl Listener {
    pub fn bind(recording: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind_addr(&address(recording)?)?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    /// A request that has come, from this user or from root.
    pub fn take(&self) -> Option<Request> {
        let (mut client, _) = self.0.accept().ok()?;
        let user = getsockopt(&client, sockopt::PeerCredentials).ok()?.uid();
        (user == 0 || user == geteuid().as_raw()).then_some(())?;
        let mut byte = [0];
        client.set_read_timeout(Some(Duration::from_secs(1))).ok()?;
        client.read_exact(&mut byte).ok()?;
        let request = [Request::Pause, Request::Resume].into_iter().find(|&request| request as u8 == byte[0])?;
        client.write_all(&byte).ok().map(|()| request)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
