//! How HLO text writes the values of attributes.

use std::fmt::{Display, Write};

use super::proto::{
    Alias, ConvolutionAxes, Frontend, Instruction, IotaGroups, MeshGroups, Sharding, Triple, WindowAxis,
};

pub fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut text = String::new();
    for (position, item) in items.into_iter().enumerate() {
        // Writing to a string cannot fail.
        let _ = write!(text, "{}{item}", if position > 0 { separator } else { "" });
    }
    text
}

pub fn braced<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    format!("{{{}}}", joined(items, ","))
}

/// The name of an enumeration's value, among `names` with spaces between.
pub fn named(names: &'static str, value: u64) -> &'static str {
    names.split(' ').nth(value as usize).unwrap_or("unknown")
}

pub fn slice(axes: &[Triple]) -> String {
    let is_strided = axes.iter().any(|axis| axis.third != 1);
    let axis = |Triple { first, second, third }: &Triple| match is_strided {
        true => format!("[{first}:{second}:{third}]"),
        false => format!("[{first}:{second}]"),
    };
    format!("{{{}}}", joined(axes.iter().map(axis), ", "))
}

pub fn padding(axes: &[Triple]) -> String {
    let has_interior = axes.iter().any(|axis| axis.third != 0);
    let axis = |Triple { first, second, third }: &Triple| match has_interior {
        true => format!("{first}_{second}_{third}"),
        false => format!("{first}_{second}"),
    };
    joined(axes.iter().map(axis), "x")
}

pub fn window(axes: &[WindowAxis]) -> String {
    let part = |name: &str, plain: &str, value: fn(&WindowAxis) -> String| {
        let values: Vec<_> = axes.iter().map(value).collect();
        values.iter().any(|value| value != plain).then(|| format!("{name}={}", values.join("x")))
    };
    let parts = [
        part("size", "", |axis| axis.size.to_string()),
        part("stride", "1", |axis| axis.stride.to_string()),
        part("pad", "0_0", |axis| format!("{}_{}", axis.low, axis.high)),
        part("lhs_dilate", "1", |axis| axis.input_dilation.to_string()),
        part("rhs_dilate", "1", |axis| axis.dilation.to_string()),
        part("rhs_reversal", "0", |axis| u8::from(axis.is_reversed).to_string()),
    ];
    format!("{{{}}}", joined(parts.iter().flatten(), " "))
}

/// Such as `b01f_01io->b01f`.
pub fn dimension_labels(axes: &ConvolutionAxes) -> String {
    let labels = |letters: [(i64, &str); 2], spatial: &[i64]| {
        let mut labels: Vec<_> = spatial.iter().enumerate().map(|(label, &axis)| (axis, label.to_string())).collect();
        labels.extend(letters.map(|(axis, letter)| (axis, letter.to_owned())));
        labels.sort();
        joined(labels.iter().map(|(_, label)| label), "")
    };
    let input = labels([(axes.input_batch, "b"), (axes.input_feature, "f")], &axes.input_spatial);
    let kernel = labels([(axes.kernel_input, "i"), (axes.kernel_output, "o")], &axes.kernel_spatial);
    let output = labels([(axes.output_batch, "b"), (axes.output_feature, "f")], &axes.output_spatial);
    format!("{input}_{kernel}->{output}")
}

pub fn aliases(aliases: &[Alias]) -> String {
    let alias =
        |alias: &Alias| format!("{}: ({}, {})", braced(&alias.output_path), alias.operand, braced(&alias.operand_path));
    format!("{{{}}}", joined(aliases.iter().map(alias), ", "))
}

pub fn frontend(attributes: &Frontend) -> String {
    let is_dictionary = |value: &str| value.starts_with('{') && value.ends_with('}');
    braced(attributes.entries.iter().map(|(key, value)| match is_dictionary(value) {
        true => format!("{key}={value}"),
        false => format!("{key}={value:?}"),
    }))
}

/// Devices that are numbered in order, reshaped and transposed.
fn iota(sizes: &[i64], shape: &[i64], order: &[i64]) -> String {
    let transposed = if order.is_sorted() { String::new() } else { format!("T({})", joined(order, ",")) };
    format!("[{}]<=[{}]{transposed}", joined(sizes, ","), joined(shape, ","))
}

pub fn replica_groups(instruction: &Instruction) -> String {
    let list = instruction.device_list.as_ref();
    match (instruction.iota_groups.as_ref().or(list.and_then(|list| list.iota.as_ref())), &instruction.mesh_groups) {
        (Some(IotaGroups { groups, size, shape, order }), _) => iota(&[*groups, *size], shape, order),
        (None, Some(groups)) => mesh_groups(groups),
        (None, None) => {
            let groups = list.map_or(&instruction.replica_groups, |list| &list.groups);
            braced(groups.iter().map(|group| braced(&group.values)))
        }
    }
}

fn mesh_groups(groups: &MeshGroups) -> String {
    let axes = groups.mesh.as_ref().map_or(&[][..], |mesh| &mesh.axes);
    let used = groups.axes.iter().map(|used| {
        let part = used.part.as_ref().map(|part| format!(":({}){}", part.first, part.second));
        format!("'{}'{}", axes.get(used.axis as usize).map_or("", |axis| &axis.name), part.unwrap_or_default())
    });
    format!("mesh[{}] {}", joined(axes.iter().map(|axis| format!("'{}'={}", axis.name, axis.size)), ","), braced(used))
}

pub fn sharding(spec: &Sharding) -> String {
    let kind = |kind: u64| named("replicated maximal tuple tiled manual unknown unreduced", kind);
    let mut text = match kind(spec.kind) {
        "maximal" => format!("maximal device={}", joined(&spec.devices, ",")),
        "tuple" => joined(spec.parts.iter().map(sharding), ", "),
        "tiled" if spec.devices.is_empty() => {
            format!("devices={}", iota(&spec.tiles, &spec.iota_shape, &spec.iota_order))
        }
        "tiled" => format!("devices=[{}]{}", joined(&spec.tiles, ","), joined(&spec.devices, ",")),
        other => other.to_owned(),
    };
    if spec.replicates_last {
        text += " last_tile_dim_replicate";
    } else if !spec.last_kinds.is_empty() {
        text += &format!(" last_tile_dims={{{}}}", joined(spec.last_kinds.iter().map(|&last| kind(last)), ", "));
    }
    format!("{{{text}}}")
}
