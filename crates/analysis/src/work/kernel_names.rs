//! What the names of kernels and ops give away. No trace records these facts, so they are guesses.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::cost::Precision;

/// The value of the first pattern that matches.
struct Guess<T: 'static>(Option<RegexSet>, Vec<T>);

impl<T: Copy> Guess<T> {
    fn new(rules: &[(&str, T)]) -> Self {
        let set = RegexSetBuilder::new(rules.iter().map(|rule| rule.0)).case_insensitive(true).unicode(false).build();
        Self(set.ok(), rules.iter().map(|rule| rule.1).collect())
    }

    fn of(&self, name: &str) -> Option<T> {
        self.0.as_ref()?.matches(name.as_bytes()).iter().next().map(|rule| self.1[rule])
    }
}

/// The number format that a kernel works in.
pub fn precision(kernel: &str) -> Option<Precision> {
    static GUESS: LazyLock<Guess<Precision>> = LazyLock::new(|| {
        Guess::new(&[
            ("fp4|e2m1", Precision::Fp4),
            ("fp8|float8|e4m3|e5m2", Precision::Fp8),
            ("bf16|bfloat16|Cijk_[a-z]+_[a-z]+_BBS?_", Precision::Bf16),
            ("fp16|f16|half|hgemm|h884|h1688|h16816|Cijk_[a-z]+_[a-z]+_HHS?_", Precision::Fp16),
            ("tf32|xf32|tensorop_s1688", Precision::Tf32),
            ("igemm_int8|i8816|i16832|_s8s8", Precision::Int8),
            ("dgemm|f64|double", Precision::Fp64),
            ("sgemm|scudnn|f32|fp32|float|Cijk_[a-z]+_[a-z]+_SB?_", Precision::Fp32),
        ])
    });
    GUESS.of(kernel)
}

/// Whether a kernel uses NVIDIA's Tensor Cores or AMD's Matrix Cores, if its name tells.
pub fn uses_tensor_cores(kernel: &str) -> Option<bool> {
    static GUESS: LazyLock<Guess<bool>> = LazyLock::new(|| {
        Guess::new(&[
            ("ffma|simt|splitKreduce|flash_bwd_(dot|convert|clear)|flash_fwd_splitkv_combine", false),
            ("[hsic](884|1688|8816|16816|16832)|[hwgui]mma|tensorop|xmma_|nvjet|flash_?(fwd|bwd|attn)|fmha|sdpa", true),
            ("_MI[0-9]+x[0-9]+|xdl|mfma|_wt[0-9]+x[0-9]+x[0-9]+|deep_gemm|attn_fwd", true),
            ("sgemm|dgemm|scudnn|gemv|gemmk1|winograd|elementwise|reduce|EigenMetaKernel|nccl|Cijk_", false),
        ])
    });
    GUESS.of(kernel)
}

/// Whether a kernel is a library's matrix product or convolution.
pub fn is_product(kernel: &str) -> bool {
    ["gemm", "scudnn", "convol", "conv2d", "wgrad", "dgrad", "fprop", "winograd", "Cijk_"]
        .iter()
        .any(|word| kernel.contains(word))
}

/// Whether an op is of a kind that could use those cores.
pub fn could_use_tensor_cores(op: &str) -> bool {
    static GUESS: LazyLock<Guess<bool>> = LazyLock::new(|| {
        Guess::new(&[(
            r"(^|::|_)(add|badd)?b?mm$|matmul|conv(olution|_general|[123]d|_transpose)|dot_general|einsum|gemm|attention|linear$",
            true,
        )])
    });
    GUESS.of(super::op_names::split(op).1).is_some()
}
