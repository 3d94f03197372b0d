//! Starts `steplens view` and asks it things.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::Folder;

pub struct Viewer {
    child: Child,
    pub address: String,
    pub folder: Folder,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Viewer {
    pub fn of(folder: Folder) -> Self {
        Self::start(folder, ".")
    }

    pub fn start(folder: Folder, arguments: &str) -> Self {
        let command = folder.command(&format!("view {arguments} --port 0 --no-open"));
        Self::spawn(folder, command)
    }

    pub fn spawn(folder: Folder, mut command: Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = url.strip_prefix("http://").unwrap().strip_suffix('/').unwrap().to_owned();
        Self { child, address, folder }
    }

    /// HTTP/1.0, so that the body is whatever comes until the connection closes.
    pub fn request(&self, method: &str, path: &str, headers: &str) -> Reply {
        let (mut stream, mut text) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "{method} /{path} HTTP/1.0\r\n{headers}\r\n\r\n").unwrap();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, &format!("Host: {}", self.address))
    }

    #[track_caller]
    pub fn api(&self, route: &str) -> Value {
        let reply = self.get(&format!("api/{route}"));
        assert_eq!(reply.status, 200, "{route}: {}", reply.body);
        serde_json::from_str(&reply.body).unwrap()
    }

    /// All that the server has read from files so far.
    #[cfg(target_os = "linux")]
    pub fn bytes_read(&self) -> u64 {
        let counters = std::fs::read_to_string(format!("/proc/{}/io", self.child.id())).unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    }

    /// The name and the state of each run, after a search that began after this call.
    pub fn runs(&self) -> Value {
        let settled = std::iter::repeat_with(|| self.api("runs")).filter(|listing| listing["searching"].is_null());
        let listing = settled.take(2).last().unwrap();
        fields(&listing["runs"], "name state")
    }

    pub fn tracks(&self) -> Vec<Value> {
        self.api("tracks")["groups"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|group| group["tracks"].as_array().unwrap().clone())
            .collect()
    }

    pub fn track_id(&self, name: &str) -> Value {
        self.tracks().iter().find(|track| track["name"] == name).unwrap()["id"].clone()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

/// Each object of `list` as a list of its values for `keys`.
pub fn fields(list: &Value, keys: &str) -> Value {
    super::pick(&serde_json::json!({"rows": list}), keys)
}
