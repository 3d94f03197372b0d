//! What a call on the host means for diagnosis, by the names that frameworks and drivers give their own calls.

use steplens_model::code::{Frame, module_name};
use steplens_model::{Kind, Label, Trace, jitted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// A part of the model's forward pass.
    Forward,
    Backward,
    Optimizer,
    /// A call of a jitted function.
    Program,
    /// The same, of one that only does chores beside the model.
    Chore,
    /// The launch of a kernel.
    Launch,
    /// A program running on the CPU, whether or not its ops are recorded.
    Running,
    Compile,
    Collect,
    /// A call that returns when the device has caught up.
    Sync,
    /// The driver allocating or freeing, for which it waits for the device too.
    Allocate,
    /// A copy, which blocks unless the host's memory is pinned.
    Copy,
    /// Host data becoming a tensor.
    Feed,
    /// Results being read or written out.
    Output,
    /// Sleeping, or waiting for a lock, a queue or another thread.
    Wait,
    /// The profiler's own code.
    Profiler,
}

impl Sign {
    /// Whether the call is the model at work.
    pub fn is_model(self) -> bool {
        matches!(self, Self::Forward | Self::Backward | Self::Optimizer | Self::Program)
    }

    pub fn of(label: &Label, trace: &Trace) -> Option<Self> {
        let name = || &trace.catalog[label.name];
        match label.kind {
            Kind::Op | Kind::Annotation => of_op(name()),
            Kind::Frame => of_frame(name()),
            Kind::Runtime => of_runtime_call(name()),
            Kind::Launch => Some(if name().contains("Graph") { Self::Forward } else { Self::Launch }),
            Kind::Other if let Some(function) = jitted::function(name()) => {
                let is_random = among(function, "_normal _uniform _randint _bernoulli _shuffle _permutation");
                let is_light = !trace.programs.is_empty() && trace.shares().is_light(function);
                Some(if is_random || is_light { Self::Chore } else { Self::Program })
            }
            Kind::Other => of_xla_call(name()),
            _ => None,
        }
    }
}

fn among(name: &str, names: &str) -> bool {
    names.split(' ').any(|other| other == name)
}

fn of_op(name: &str) -> Option<Sign> {
    Some(match name.strip_prefix("aten::") {
        Some(op) if among(op, "linear matmul mm addmm bmm convolution embedding lstm gru einsum") => Sign::Forward,
        Some(op) if among(op, "lift_fresh stack rand randn randint randperm pin_memory") => Sign::Feed,
        Some("item") => Sign::Output,
        Some(_) => return None,
        None if name.starts_with("autograd::engine") || name.contains("Backward") => Sign::Backward,
        None if name.starts_with("Optimizer.step#") => Sign::Optimizer,
        None if name.starts_with("Torch-Compiled Region") || name.ends_with("Parallel.forward") => Sign::Forward,
        None if name.ends_with("(dynamo_timed)") && is_compiling(name) => Sign::Compile,
        None if name == "Python GC" => Sign::Collect,
        None => return None,
    })
}

/// Dynamo times a few things that happen in every call, too.
fn is_compiling(timed: &str) -> bool {
    ["compile", "autotun", "benchmark"].iter().any(|word| timed.to_ascii_lowercase().contains(word))
}

fn of_frame(name: &str) -> Option<Sign> {
    if module_name(name).is_some() {
        return Some(Sign::Forward);
    } else if name == "Python GC" {
        return Some(Sign::Collect);
    }
    if let Some(Frame { file, function, .. }) = Frame::parse(name) {
        return Some(match function {
            "_compile" if file.ends_with("_dynamo/convert_frame.py") => Sign::Compile,
            "compile" if file.ends_with("triton/compiler/compiler.py") => Sign::Compile,
            "stop_trace" | "start_trace" | "prepare_trace" | "_trace_ready" if file.ends_with("profiler.py") => {
                Sign::Profiler
            }
            "save" if file.ends_with("torch/serialization.py") => Sign::Output,
            "block_until_ready" | "device_get" if file.ends_with("api.py") => Sign::Sync,
            "device_put" => Sign::Feed,
            // A thread that was blocked before the profiler began shows nothing below these.
            "wait" | "_wait_for_tstate_lock" if file.ends_with("threading.py") => Sign::Wait,
            "select" if file.ends_with("selectors.py") => Sign::Wait,
            _ => return None,
        });
    }
    // `<built-in method item of Tensor object at 0x7f>`, `<built-in function sleep>` or `$time sleep`.
    let mut words = name.trim_end_matches('>').split(' ');
    Some(match words.nth(if name.starts_with('$') { 1 } else { 2 })? {
        "collect" if name.starts_with("$gc") || name.contains("function") => Sign::Collect,
        "from_numpy" | "as_tensor" | "frombuffer" => Sign::Feed,
        function if among(function, "item tolist numpy print write flush dump fsync") => Sign::Output,
        function if among(function, "sleep acquire wait poll select recv recv_into run_backward") => Sign::Wait,
        _ => return None,
    })
}

fn of_runtime_call(name: &str) -> Option<Sign> {
    Some(match name {
        _ if name.contains("Synchronize") => Sign::Sync,
        _ if among(name, "cudaFree hipFree cudaMalloc hipMalloc cudaHostAlloc") => Sign::Allocate,
        _ if name.contains("Memcpy") => Sign::Copy,
        _ => return None,
    })
}

fn of_xla_call(name: &str) -> Option<Sign> {
    let is_compiling = [
        "backend_compile",
        "lower_sharding_computation",
        "trace_to_jaxpr",
        "pjit_cache_miss",
        "tf.function-graph_building",
    ];
    Some(match name {
        _ if name.starts_with("ThunkExecutor::Execute") => Sign::Running,
        _ if is_compiling.iter().any(|start| name.starts_with(start)) || name.ends_with("Client::Compile") => {
            Sign::Compile
        }
        _ if name.ends_with("Compiler::RunBackend") || name.starts_with("XlaCompiler::Compile") => Sign::Compile,
        _ if name.contains("BlockHostUntil") || name.ends_with("::Await") || name == "np.asarray(jax.Array)" => {
            Sign::Sync
        }
        _ if name.contains("DevicePut") || name.contains("BufferFromHostBuffer") || name == "shard_args" => Sign::Feed,
        _ => return None,
    })
}
