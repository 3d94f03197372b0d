//! Events as Kineto writes them. Times are microseconds.

use serde_json::{Value, json};

pub fn host(category: &str, name: &str, ts: i64, dur: i64) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 40, "tid": 40, "ts": ts, "dur": dur, "args": {}})
}

pub fn op(name: &str, ts: i64, dur: i64) -> Value {
    host("cpu_op", name, ts, dur)
}

pub fn step(number: i64, ts: i64, dur: i64) -> Value {
    host("user_annotation", &format!("ProfilerStep#{number}"), ts, dur)
}

pub fn launch(correlation: i64, ts: i64) -> Value {
    host("cuda_runtime", "cudaLaunchKernel", ts, 1).arg("correlation", correlation)
}

pub fn device(category: &str, name: &str, ts: i64, dur: i64) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 7, "ts": ts, "dur": dur, "args": {"device": 0, "stream": 7}})
}

pub fn kernel(name: &str, ts: i64, dur: i64) -> Value {
    device("kernel", name, ts, dur)
}

pub fn named(what: &str, pid: i64, tid: i64, name: &str) -> Value {
    json!({"ph": "M", "name": format!("{what}_name"), "pid": pid, "tid": tid, "args": {"name": name}})
}

pub trait Edit {
    fn set(self, key: &str, value: impl Into<Value>) -> Value;
    fn arg(self, key: &str, value: impl Into<Value>) -> Value;
    fn stream(self, stream: i64) -> Value;
}

impl Edit for Value {
    fn set(mut self, key: &str, value: impl Into<Value>) -> Value {
        self[key] = value.into();
        self
    }

    fn arg(mut self, key: &str, value: impl Into<Value>) -> Value {
        self["args"][key] = value.into();
        self
    }

    fn stream(self, stream: i64) -> Value {
        self.set("tid", stream).arg("stream", stream)
    }
}

pub fn trace(events: impl IntoIterator<Item = Value>) -> String {
    format!("{:#}", json!({"schemaVersion": 1, "traceEvents": Value::from_iter(events)}))
}

/// The trace of one rank of a job, with `distributedInfo` after the events.
pub fn rank_trace(rank: i64, world_size: i64, events: impl IntoIterator<Item = Value>) -> String {
    json!({"traceEvents": Value::from_iter(events), "distributedInfo": {"rank": rank, "world_size": world_size}})
        .to_string()
}

pub fn frame(name: &str, ts: i64, dur: i64) -> Value {
    host("python_function", name, ts, dur)
}

/// An op with tensors of one type as its inputs.
pub fn shaped(name: &str, ts: i64, dur: i64, element: &str, dims: Value) -> Value {
    let types = vec![element; dims.as_array().unwrap().len()];
    op(name, ts, dur).arg("Input Dims", dims).arg("Input type", types)
}

/// A launch at `at`, and its kernel.
pub fn launched(name: &str, at: i64, ts: i64, dur: i64) -> [Value; 2] {
    [launch(at, at), kernel(name, ts, dur).arg("correlation", at)]
}

/// The trace of a machine with one GPU.
pub fn trace_on(model: &str, events: impl IntoIterator<Item = Value>) -> String {
    json!({"deviceProperties": [{"id": 0, "name": model, "numSms": 108}], "traceEvents": Value::from_iter(events)})
        .to_string()
}
