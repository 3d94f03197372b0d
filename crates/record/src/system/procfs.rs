//! The files under `/proc`. A process can end at any moment, so a missing one is no fault.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use nix::libc;
use nix::unistd::{SysconfVar, sysconf};

use crate::clock::SECOND;

fn setting(name: SysconfVar, usual: u64) -> u64 {
    sysconf(name).ok().flatten().filter(|&value| value > 0).map_or(usual, |value| value as u64)
}

static TICK: LazyLock<u64> = LazyLock::new(|| SECOND / setting(SysconfVar::CLK_TCK, 100));
static PAGE: LazyLock<u64> = LazyLock::new(|| setting(SysconfVar::PAGE_SIZE, 4096));

/// What a thread's `stat` says.
#[derive(Clone, Debug, Default)]
pub struct Stat {
    pub name: String,
    /// On a core, or waiting for one.
    pub is_runnable: bool,
    pub has_ended: bool,
    pub parent: u32,
    /// CPU time, in steps of 10 ms.
    pub user_ns: u64,
    pub system_ns: u64,
    /// When it started and where its code and stack lie, which change with an `exec` or a new owner of the pid.
    pub identity: [u64; 3],
    /// The core on which it last ran.
    pub core: usize,
}

impl Stat {
    /// Of a process's main thread, unless the process has ended.
    pub fn of_living(pid: u32) -> Option<Self> {
        Self::of(pid).filter(|stat| !stat.has_ended)
    }

    /// Of a process's main thread.
    pub fn of(pid: u32) -> Option<Self> {
        Self::parse(&fs::read(format!("/proc/{pid}/task/{pid}/stat")).ok()?)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        // The name may hold any bytes, brackets too.
        let (open, close) =
            (bytes.iter().position(|&byte| byte == b'(')?, bytes.iter().rposition(|&byte| byte == b')')?);
        let fields: Vec<&str> = str::from_utf8(&bytes[close + 1..]).ok()?.split_ascii_whitespace().collect();
        // Numbered as in proc(5).
        let field = |number: usize| fields.get(number - 3).and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
        Some(Self {
            name: String::from_utf8_lossy(bytes.get(open + 1..close)?).into_owned(),
            is_runnable: *fields.first()? == "R",
            // It gives up its memory before it becomes a zombie.
            has_ended: matches!(*fields.first()?, "Z" | "X") || field(23) == 0,
            parent: field(4) as u32,
            user_ns: field(14).saturating_mul(*TICK),
            system_ns: field(15).saturating_mul(*TICK),
            identity: [field(22), field(26), field(28)],
            core: field(39) as usize,
        })
    }
}

/// What a thread's `schedstat` says. While the thread runs, that can be some milliseconds old.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub running_ns: u64,
    pub queued_ns: u64,
    /// How often it was given a core.
    pub turns: u64,
}

/// A thread's files, kept open since they are read at every tick.
#[derive(Debug)]
pub struct ThreadFiles {
    folder: String,
    stat: File,
    schedstat: Option<File>,
}

impl ThreadFiles {
    pub fn open(pid: u32, tid: u32) -> io::Result<Self> {
        let folder = format!("/proc/{pid}/task/{tid}");
        let stat = File::open(format!("{folder}/stat"))?;
        Ok(Self { stat, schedstat: File::open(format!("{folder}/schedstat")).ok(), folder })
    }

    pub fn stat(&self) -> Option<Stat> {
        Stat::parse(reread(&self.stat, &mut [0; 1024])?)
    }

    /// None on kernels that keep no such counts.
    pub fn schedule(&self) -> Option<Schedule> {
        let mut buffer = [0; 80];
        let text = str::from_utf8(reread(self.schedstat.as_ref()?, &mut buffer)?).ok()?;
        let mut numbers = text.split_ascii_whitespace().map_while(|number| number.parse().ok());
        Some(Schedule { running_ns: numbers.next()?, queued_ns: numbers.next()?, turns: numbers.next()? })
            .filter(|schedule| schedule.turns > 0)
    }

    /// Whether it sleeps on a futex within `range`.
    pub fn waits_within(&self, range: &Range<u64>) -> bool {
        let futex = || {
            let call = fs::read_to_string(format!("{}/syscall", self.folder)).ok()?;
            let mut words = call.split_ascii_whitespace();
            (words.next()?.parse() == Ok(libc::SYS_futex)).then_some(())?;
            u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()
        };
        futex().is_some_and(|futex| range.contains(&futex))
    }

    /// Its id as its own process sees it, which differs within a container.
    pub fn inner_id(&self) -> Option<u32> {
        status(&self.folder, "NSpid:")?.split_ascii_whitespace().last()?.parse().ok()
    }
}

fn reread<'a>(file: &File, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let length = file.read_at(buffer, 0).ok()?;
    buffer.get(..length)
}

fn status(folder: &str, key: &str) -> Option<String> {
    let text = fs::read(format!("{folder}/status")).ok()?;
    String::from_utf8_lossy(&text).lines().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()))
}

fn numbers_in(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().map_while(Result::ok);
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn processes() -> Vec<u32> {
    numbers_in("/proc")
}

pub fn threads(pid: u32) -> Vec<u32> {
    numbers_in(&format!("/proc/{pid}/task"))
}

/// The id that the system gave out last, to a process or a thread.
pub fn newest_id() -> Option<u32> {
    fs::read_to_string("/proc/loadavg").ok()?.split_ascii_whitespace().last()?.parse().ok()
}

/// The strings in `cmdline` or `environ`.
pub fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

/// What a process has mapped, a line for each range.
pub fn maps(pid: u32) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/maps"))?).into_owned())
}

pub fn resident_bytes(pid: u32) -> Option<u64> {
    let pages: u64 = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
    (pages > 0).then(|| pages.saturating_mul(*PAGE))
}

pub fn own_peak_bytes() -> Option<u64> {
    Some(status("/proc/self", "VmHWM:")?.strip_suffix(" kB")?.parse::<u64>().ok()? * 1024)
}

/// One bit for each signal that a process has been sent and has blocked.
pub fn pending_signals(pid: u32) -> Option<u64> {
    u64::from_str_radix(&status(&format!("/proc/{pid}"), "ShdPnd:")?, 16).ok()
}

/// The value of `kernel.NAME`, with slashes for dots.
pub fn kernel_setting(name: &str) -> Option<i32> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_fields() {
        let fields: Vec<String> = (4..=52).map(|number| number.to_string()).collect();
        let stat = Stat::parse(format!("7 (a) Z 1 (b) R {}\n", fields.join(" ")).as_bytes()).unwrap();
        assert_eq!((&*stat.name, stat.is_runnable, stat.parent, stat.core), ("a) Z 1 (b", true, 4, 39));
        assert_eq!((stat.user_ns / *TICK, stat.identity), (14, [22, 26, 28]));
    }
}
