//! What a collective does, from whatever name a library gives it.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Barrier,
    Broadcast,
    Reduce,
    Gather,
    Scatter,
    Permute,
    Send,
    Recv,
    /// Any mix of sends and receives.
    SendRecv,
    Unknown,
}

use Operation::*;
use serde::{Deserialize, Serialize};

/// A word comes before those that are part of it.
const WORDS: [(&str, Operation); 18] = [
    ("barrier", Barrier),
    ("allreduce", AllReduce),
    ("crossdevicereduce", AllReduce),
    ("quickreduce", AllReduce),
    ("allgather", AllGather),
    ("reducescatter", ReduceScatter),
    ("alltoall", AllToAll),
    ("collectivereduce", AllReduce),
    ("collectivegather", AllGather),
    ("broadcast", Broadcast),
    ("bcast", Broadcast),
    ("permute", Permute),
    ("sendrecv", SendRecv),
    ("reduce", Reduce),
    ("gather", Gather),
    ("scatter", Scatter),
    ("send", Send),
    ("recv", Recv),
];

impl Operation {
    pub fn of(name: &str) -> Self {
        let own = name.trim_start_matches("void ").trim_start_matches("(anonymous").split(['(', '<']).next();
        let letters = own.unwrap_or(name).chars().filter(char::is_ascii_alphabetic);
        let letters: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
        WORDS.into_iter().find(|(word, _)| letters.contains(word)).map_or(Unknown, |(_, operation)| operation)
    }

    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            AllReduce => "all-reduce",
            AllGather => "all-gather",
            ReduceScatter => "reduce-scatter",
            AllToAll => "all-to-all",
            Barrier => "barrier",
            Broadcast => "broadcast",
            Reduce => "reduce",
            Gather => "gather",
            Scatter => "scatter",
            Permute => "collective-permute",
            Send => "send",
            Recv => "recv",
            SendRecv => "send-recv",
            Unknown => return None,
        })
    }

    pub fn is_point_to_point(self) -> bool {
        matches!(self, Send | Recv | SendRecv)
    }

    /// Whether no member can finish before all have begun.
    pub fn holds_everyone(self) -> bool {
        matches!(self, AllReduce | AllGather | ReduceScatter | AllToAll | Barrier)
    }

    /// The bytes over the busiest link for each byte of the message, as NCCL's tests define it.
    pub fn bus_factor(self, members: Option<u64>) -> Option<f64> {
        let others = members.filter(|&members| members > 0).map(|members| 1.0 - 1.0 / members as f64);
        match self {
            AllReduce => Some(2.0 * others?),
            AllGather | ReduceScatter | AllToAll | Gather | Scatter => others,
            Broadcast | Reduce | Permute | Send | Recv | SendRecv => Some(1.0),
            Barrier | Unknown => None,
        }
    }
}
