//! The work of matrix products and convolutions.

use steplens_model::hlo::{Accuracy, Array, Convolution, WindowAxis};

use super::product;
use super::work::Work;

/// Each element on the left meets each combination of the dimensions on the right that are not `shared`.
pub fn dot([left, right]: [&Array; 2], shared: &[usize], accuracy: Accuracy) -> Option<Work> {
    let mut free = right.dimensions.clone();
    for &axis in shared {
        *free.get_mut(axis)? = 1;
    }
    Work::multiply_adds(left.elements().checked_mul(product(free)?)?, [left, right], accuracy)
}

/// Half of the product of a full matrix with the right-hand sides.
pub fn triangular_solve(matrix: &Array, sides: &Array) -> Option<Work> {
    Some(Work::on(sides, sides.elements().checked_mul(*matrix.dimensions.last()?)?))
}

/// Counts only the products with real input, not those with padding or with the holes of a dilated input. Groups
/// need no term: the kernel's features are those of one group, and the output's batch is already divided.
pub fn convolution([input, kernel, output]: [&Array; 3], geometry: &Convolution, accuracy: Accuracy) -> Option<Work> {
    let size = |array: &Array, axis: Option<&usize>| array.dimensions.get(*axis?).copied();
    let features = kernel.elements().checked_div(product(geometry.window.iter().map(|axis| axis.size))?).unwrap_or(0);
    let mut count = features.checked_mul(size(output, Some(&geometry.output_batch))?)?;
    for (position, &axis) in geometry.window.iter().enumerate() {
        let inputs = size(input, geometry.input_spatial.get(position))?;
        count = count.checked_mul(contacts(axis, inputs, size(output, geometry.output_spatial.get(position))?)?)?;
    }
    Work::multiply_adds(count, [input, kernel], accuracy)
}

/// Along one dimension, how many pairs of an output and an element of the window fall on an element of the input.
fn contacts(axis: WindowAxis, inputs: u64, outputs: u64) -> Option<u64> {
    /// The most values that are tried one by one.
    const LIMIT: i128 = 1 << 18;
    // A pair falls at `output * stride + element * dilation`, so the two can swap roles, and the fewer are tried.
    let mut sides = [(outputs, axis.stride), (axis.size, axis.dilation)];
    sides.sort_unstable();
    let narrow = |number: u64| u32::try_from(number).ok().map(i128::from);
    let [(few, few_step), (many, step)] = sides.map(|(count, step)| (i128::from(count), narrow(step)));
    let (few_step, step, spacing) = (few_step?, step?, narrow(axis.input_dilation)?);
    let last_input = (i128::from(inputs) - 1) * spacing;
    let (common, inverse) = gcd_and_inverse(step, spacing);
    let period = spacing / common;
    let hits = |tried: i128| {
        let offset = tried * few_step - i128::from(axis.padding);
        let (first, last) = ((-offset.div_euclid(step)).max(0), (last_input - offset).div_euclid(step).min(many - 1));
        if offset % common != 0 || first > last {
            return 0;
        }
        // Every `period`th of the others misses the holes.
        let phase = (-offset / common).rem_euclid(period) * inverse;
        (last - phase).div_euclid(period) - (first - 1 - phase).div_euclid(period)
    };
    (few <= LIMIT).then(|| (0..few).map(hits).sum::<i128>())?.try_into().ok()
}

/// The greatest common divisor `g`, and an `x` for which `a * x` is `g` modulo `b`.
fn gcd_and_inverse(a: i128, b: i128) -> (i128, i128) {
    let (mut now, mut next) = ((a, 1), (b, 0));
    while next.0 != 0 {
        let quotient = now.0 / next.0;
        (now, next) = (next, (now.0 - quotient * next.0, now.1 - quotient * next.1));
    }
    now
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn contacts_are_those_of_trying_every_pair(
            [size, inputs, outputs] in prop::array::uniform3(0..9_u64),
            [stride, dilation, input_dilation] in prop::array::uniform3(1..7_u64),
            padding in -5..9_i64,
        ) {
            let places = (0..outputs).flat_map(|output| (0..size).map(move |at| output * stride + at * dilation));
            let is_input = |place: &u64| (0..inputs).any(|at| (at * input_dilation) as i64 + padding == *place as i64);
            let axis = WindowAxis { size, stride, padding, dilation, input_dilation };
            prop_assert_eq!(contacts(axis, inputs, outputs), Some(places.filter(is_input).count() as u64));
        }
    }
}
