//! An amount of arithmetic, and the number format in which most of it is done.

use steplens_model::hlo::{Accuracy, Array};

use crate::cost::Precision;

/// Each operation on it gives none if it overflows.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub flops: u64,
    /// That of the largest part.
    pub precision: Option<Precision>,
    matrix_flops: u64,
    largest_part: u64,
    /// Whether the largest part is a 32-bit product that a GPU may do in TF32.
    may_round: bool,
}

impl Work {
    pub const NONE: Self = Self { flops: 0, precision: None, matrix_flops: 0, largest_part: 0, may_round: false };

    /// `flops` operations on the elements of `array`.
    pub fn on(array: &Array, flops: u64) -> Self {
        let precision = precision_of(array.element.name).filter(|_| flops > 0);
        Self { flops, precision, largest_part: flops, ..Self::NONE }
    }

    /// `count` multiply-adds of the elements of two arrays.
    pub fn multiply_adds(count: u64, operands: [&Array; 2], accuracy: Accuracy) -> Option<Self> {
        let is_complex = operands.iter().any(|operand| matches!(operand.element.name, "c64" | "c128"));
        let flops = count.checked_mul(if is_complex { 8 } else { 2 })?;
        // Of two formats, the narrower is widened.
        let of_operands = operands.iter().filter_map(|operand| precision_of(operand.element.name)).min();
        let named = accuracy.algorithm.and_then(|algorithm| algorithm.split('_').find_map(precision_of));
        let may_round = named.is_none() && !accuracy.is_highest && of_operands == Some(Precision::Fp32);
        Some(Self { flops, precision: named.or(of_operands), matrix_flops: flops, largest_part: flops, may_round })
    }

    /// As a GPU's libraries and generated matrix kernels do it.
    pub fn on_gpu(self) -> Self {
        if self.may_round { Self { precision: Some(Precision::Tf32), ..self } } else { self }
    }

    pub fn plus(self, other: Self) -> Option<Self> {
        let main = if other.largest_part > self.largest_part { other } else { self };
        let flops = self.flops.checked_add(other.flops)?;
        Some(Self { flops, matrix_flops: self.matrix_flops + other.matrix_flops, ..main })
    }

    pub fn times(self, count: u64) -> Option<Self> {
        let flops = self.flops.checked_mul(count)?;
        Some(Self { flops, matrix_flops: self.matrix_flops * count, largest_part: self.largest_part * count, ..self })
    }

    pub fn is_matrix(self) -> bool {
        self.matrix_flops > self.flops / 2
    }
}

/// Wider integers have no published peak rate, and so no precision.
fn precision_of(format: &str) -> Option<Precision> {
    Some(match format {
        "f64" | "c128" => Precision::Fp64,
        "f32" | "c64" => Precision::Fp32,
        "tf32" => Precision::Tf32,
        "bf16" => Precision::Bf16,
        "f16" => Precision::Fp16,
        "s8" | "u8" | "s4" | "u4" => Precision::Int8,
        _ if format.starts_with("f8") || format.starts_with("f6") => Precision::Fp8,
        _ if format.starts_with("f4") => Precision::Fp4,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use steplens_model::hlo::Element;

    use super::*;

    fn scalar(name: &'static str) -> Array {
        let element = Element { name, bits: 32 };
        Array { element, dimensions: Vec::new(), dynamic: Vec::new(), layout: String::new(), is_in_main_memory: true }
    }

    fn product(format: &'static str, is_highest: bool, algorithm: Option<&'static str>) -> Work {
        Work::multiply_adds(100, [&scalar(format); 2], Accuracy { is_highest, algorithm }).unwrap()
    }

    #[test]
    fn a_gpu_rounds_a_product_unless_told_otherwise() {
        assert_eq!(product("f32", false, None).precision, Some(Precision::Fp32));
        assert_eq!(product("f32", false, None).on_gpu().precision, Some(Precision::Tf32));
        assert_eq!(product("f32", true, None).on_gpu().precision, Some(Precision::Fp32));
        assert_eq!(product("f32", false, Some("dot_bf16_bf16_f32_x3")).on_gpu().precision, Some(Precision::Bf16));
        assert_eq!(product("f8e4m3fn", false, None).on_gpu().precision, Some(Precision::Fp8));
    }

    #[test]
    fn a_sum_is_like_its_largest_part() {
        for (flops, precision, is_matrix) in [(50, Precision::Bf16, true), (5000, Precision::Fp32, false)] {
            let sum = product("bf16", false, None).plus(Work::on(&scalar("f32"), flops)).unwrap();
            assert_eq!((sum.flops, sum.precision, sum.is_matrix()), (200 + flops, Some(precision), is_matrix));
        }
    }
}
