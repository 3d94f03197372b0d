//! Matrix products, convolutions and attention: two flops for each multiply-add, and nothing for a bias.

use super::inputs::{Inputs, Tensor, product as size};
use super::total_bytes;
use crate::cost::{Cost, Precision};

fn cost<'a>(flops: Option<u64>, like: &Tensor, moved: impl IntoIterator<Item = &'a Tensor>) -> Option<Cost> {
    Some(Cost { flops: Some(flops?), bytes: total_bytes(moved), precision: like.precision, is_matrix: true })
}

pub fn product(inputs: &Inputs, left: usize, right: usize) -> Option<Cost> {
    let (a, b) = (inputs.tensor(left)?, inputs.tensor(right)?);
    let (&contracted, rows) = a.dims.split_last()?;
    let columns = if b.dims.len() > 1 { *b.dims.last()? } else { 1 };
    let (element_bytes, packed) = match a.precision {
        Some(Precision::Int8) => (Some(4), 1),
        Some(Precision::Fp8) => (Some(2), 1),
        Some(Precision::Fp4) => (Some(2), 2),
        _ => (a.element_bytes, 1),
    };
    let output = Tensor { dims: [rows, &[columns]].concat(), element_bytes, precision: None };
    let flops = size(&[2, output.elements()?, contracted, packed]);
    cost(flops, a, (0..=right).filter_map(|position| inputs.tensor(position)).chain([&output]))
}

/// Each element on the side that the weight's first dimension is of meets the rest of the weight.
fn convolution_flops(input: &Tensor, weight: &Tensor, output: &Tensor, is_transposed: bool) -> Option<u64> {
    size(&[2, if is_transposed { input } else { output }.elements()?, size(weight.dims.get(1..)?)?])
}

pub fn convolution(inputs: &Inputs) -> Option<Cost> {
    let (input, weight) = (inputs.tensor(0)?, inputs.tensor(1)?);
    let (is_transposed, groups) = (inputs.number(6)? == 1, inputs.number(8)?);
    let channels = if is_transposed { weight.dims.get(1)?.checked_mul(groups)? } else { *weight.dims.first()? };
    let mut dims = vec![*input.dims.first()?, channels];
    for (axis, (&length, &taps)) in input.dims.iter().zip(&weight.dims).skip(2).enumerate() {
        // One number stands for all axes.
        let along = |position| inputs.numbers(position).and_then(|list| list.get(axis).or(list.first()).copied());
        let (stride, padding) = (along(3)?, along(4)?.checked_mul(2)?);
        let reach = taps.checked_sub(1)?.checked_mul(along(5)?)?.checked_add(1)?;
        dims.push(if is_transposed {
            length
                .checked_sub(1)?
                .checked_mul(stride)?
                .checked_add(reach)?
                .checked_add(along(7)?)?
                .checked_sub(padding)?
        } else {
            length.checked_add(padding)?.checked_sub(reach)?.checked_div(stride)?.checked_add(1)?
        });
    }
    let output = Tensor { dims, ..input.clone() };
    cost(convolution_flops(input, weight, &output, is_transposed), input, inputs.tensors().chain([&output]))
}

pub fn convolution_backward(inputs: &Inputs) -> Option<Cost> {
    let (gradient, input, weight) = (inputs.tensor(0)?, inputs.tensor(1)?, inputs.tensor(2)?);
    let each = convolution_flops(input, weight, gradient, inputs.number(7)? == 1)?;
    let wanted = inputs.numbers(10)?.into_iter().take(2).filter(|&is_wanted| is_wanted == 1).count();
    // Either gradient reads one of input and weight and writes the like of the other.
    let moved = [input, weight].into_iter().cycle().take(2 * wanted).chain([gradient]);
    cost(each.checked_mul(wanted as u64), input, moved)
}

/// Tensors are batch, heads, sequence, features. The backward pass computes the scores again.
pub fn attention(inputs: &Inputs, is_backward: bool, causal: usize) -> Option<Cost> {
    let first = usize::from(is_backward);
    let (query, key, value) = (inputs.tensor(first)?, inputs.tensor(first + 1)?, inputs.tensor(first + 2)?);
    let ([heads @ .., queries, features], [.., keys, value_features]) = (&query.dims[..], &value.dims[..]) else {
        return None;
    };
    let mut pairs = queries.checked_mul(*keys)?;
    if inputs.number(causal) == Some(1) {
        // Query n sees the first n keys.
        let side = *queries.min(keys);
        pairs = size(&[side, side.checked_add(1)?])? / 2 + (queries - side) * keys;
    }
    let (on_keys, on_values) = if is_backward { (3, 2) } else { (1, 1) };
    let width = features.checked_mul(on_keys)?.checked_add(value_features.checked_mul(on_values)?)?;
    let output = Tensor { dims: [heads, &[*queries, *value_features]].concat(), ..query.clone() };
    let moved = [query, key, value, &output].into_iter().cycle().take(if is_backward { 8 } else { 4 });
    cost(size(&[2, size(heads)?, pairs, width]), query, moved)
}
