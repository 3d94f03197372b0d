//! The arguments of a PyTorch op, as the profiler lists them.

use serde_json::Value;

use crate::cost::Precision;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub dims: Vec<u64>,
    pub element_bytes: Option<u64>,
    pub precision: Option<Precision>,
}

impl Tensor {
    pub fn elements(&self) -> Option<u64> {
        product(&self.dims)
    }

    pub fn bytes(&self) -> Option<u64> {
        self.elements()?.checked_mul(self.element_bytes?)
    }
}

pub fn product(factors: &[u64]) -> Option<u64> {
    factors.iter().try_fold(1_u64, |product, &factor| product.checked_mul(factor))
}

#[derive(Debug, Default)]
pub struct Inputs {
    /// None for an argument that is no tensor.
    tensors: Vec<Option<Tensor>>,
    values: Vec<String>,
}

impl Inputs {
    /// From three parallel lists in JSON, of which the last two may be missing.
    pub fn new(dims: &str, types: &str, values: &str) -> Self {
        let texts = |list| serde_json::from_str::<Vec<String>>(list).unwrap_or_default();
        let (dims, types) = (serde_json::from_str::<Vec<Value>>(dims).unwrap_or_default(), texts(types));
        let tensor = |(position, dims): (usize, &Value)| {
            let dims: Vec<u64> = dims.as_array()?.iter().map(Value::as_u64).collect::<Option<_>>()?;
            let element = types.get(position).and_then(|name| element(name));
            let (element_bytes, precision) = (element.map(|element| element.0), element.and_then(|element| element.1));
            (element.is_some() || !dims.is_empty()).then_some(Tensor { dims, element_bytes, precision })
        };
        Self { tensors: dims.iter().enumerate().map(tensor).collect(), values: texts(values) }
    }

    pub fn tensor(&self, position: usize) -> Option<&Tensor> {
        self.tensors.get(position)?.as_ref()
    }

    pub fn tensors(&self) -> impl Iterator<Item = &Tensor> {
        self.tensors.iter().flatten()
    }

    /// A number, a flag or a list of either.
    pub fn numbers(&self, position: usize) -> Option<Vec<u64>> {
        let number = |item: &str| match item.trim() {
            "True" => Some(1),
            "False" => Some(0),
            item => item.parse().ok(),
        };
        self.values.get(position)?.trim_matches(['[', ']']).split(',').map(number).collect()
    }

    pub fn number(&self, position: usize) -> Option<u64> {
        self.numbers(position)?.first().copied()
    }
}

/// The size and the precision of a C++ type.
fn element(name: &str) -> Option<(u64, Option<Precision>)> {
    Some(match name.strip_prefix("c10::").unwrap_or(name) {
        "double" => (8, Some(Precision::Fp64)),
        "float" => (4, Some(Precision::Fp32)),
        "BFloat16" => (2, Some(Precision::Bf16)),
        "Half" => (2, Some(Precision::Fp16)),
        "signed char" | "unsigned char" => (1, Some(Precision::Int8)),
        name if name.starts_with("Float8") => (1, Some(Precision::Fp8)),
        name if name.starts_with("Float4") => (1, Some(Precision::Fp4)),
        "complex<double>" => (16, Some(Precision::Fp64)),
        "complex<float>" => (8, Some(Precision::Fp32)),
        "long int" | "long" | "long long" | "__int64" | "long unsigned int" => (8, None),
        "int" | "unsigned int" => (4, None),
        "short int" | "short" => (2, None),
        "bool" => (1, None),
        _ => return None,
    })
}
