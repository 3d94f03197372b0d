//! What work should take: its floating-point operations and the bytes that it moves.

pub mod hlo;
pub mod peaks;
pub mod torch;

use serde::{Deserialize, Serialize};

/// The number format in which most of an op's arithmetic is done, which decides the rate that it can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Fp64,
    Fp32,
    Tf32,
    Bf16,
    Fp16,
    Fp8,
    Int8,
    Fp4,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fp64 => "fp64",
            Self::Fp32 => "fp32",
            Self::Tf32 => "tf32",
            Self::Bf16 => "bf16",
            Self::Fp16 => "fp16",
            Self::Fp8 => "fp8",
            Self::Int8 => "int8",
            Self::Fp4 => "fp4",
        }
    }
}

/// The cost of one execution. What is unknown is none, never 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub flops: Option<u64>,
    /// Read and written in the device's main memory, each operand and result once.
    pub bytes: Option<u64>,
    pub precision: Option<Precision>,
    /// Whether most of the flops are those of a matrix product, a convolution or attention.
    pub is_matrix: bool,
}
