//! What a stack is doing, by the names that Python and the frameworks give their own functions.

use super::Function;

/// The files whose functions write checkpoints.
const SAVERS: [&str; 6] = [
    "torch/serialization.py",
    "torch/distributed/checkpoint/state_dict_saver.py",
    "safetensors/torch.py",
    "orbax/checkpoint/checkpoint_manager.py",
    "tensorflow/python/checkpoint/checkpoint.py",
    "keras/src/saving/saving_api.py",
];

/// A set of kinds of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Purpose(u8);

impl Purpose {
    /// Importing a library. The body of a module of the user's is their code like any other.
    pub const IMPORT: Self = Self(1);
    /// A call that traces, lowers or compiles.
    pub const COMPILE: Self = Self(2);
    /// The part of that which happens once for each program.
    pub const COMPILER: Self = Self(4);
    /// A `DataLoader` being asked for a batch.
    pub const LOADER: Self = Self(8);
    /// A `DataLoader` making a batch itself.
    pub const FETCH: Self = Self(16);
    /// PyTorch's backward pass.
    pub const BACKWARD: Self = Self(32);
    /// Any part of a model's step: forward, backward or the optimizer.
    pub const MODEL: Self = Self(64);
    /// Writing a checkpoint.
    pub const SAVE: Self = Self(128);

    /// Both sets.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether the sets share a kind.
    #[inline]
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub(super) fn calling(self, callee: Self, is_user: bool) -> Self {
        Self(if is_user { self.0 & !Self::IMPORT.0 } else { self.0 }).with(callee)
    }

    pub(super) fn of(function: &Function) -> Self {
        let is_in = |end: &str| function.file.ends_with(end);
        match &*function.name {
            _ if function.file.starts_with("<frozen importlib._bootstrap") => Self::IMPORT,
            "_compile" if is_in("_dynamo/convert_frame.py") => Self::COMPILE.with(Self::COMPILER),
            "compile" if is_in("triton/compiler/compiler.py") => Self::COMPILE.with(Self::COMPILER),
            "compile_or_get_cached" if is_in("jax/_src/compiler.py") => Self::COMPILE.with(Self::COMPILER),
            "cache_miss" if is_in("jax/_src/pjit.py") => Self::COMPILE,
            "trace_function" if is_in("polymorphic_function/tracing_compilation.py") => Self::COMPILE,
            "__next__" | "__iter__" if is_in("torch/utils/data/dataloader.py") => Self::LOADER,
            "fetch" if is_in("torch/utils/data/_utils/fetch.py") => Self::FETCH,
            "backward" if is_in("torch/_tensor.py") || is_in("torch/autograd/__init__.py") => {
                Self::BACKWARD.with(Self::MODEL)
            }
            "_call_impl" | "_wrapped_call_impl" if is_in("torch/nn/modules/module.py") => Self::MODEL,
            "wrapper" | "zero_grad" if is_in("torch/optim/optimizer.py") => Self::MODEL,
            "save" | "save_file" | "save_model" | "save_weights" | "write" if SAVERS.into_iter().any(is_in) => {
                Self::SAVE
            }
            _ => Self::default(),
        }
    }
}
