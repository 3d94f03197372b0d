//! Decodes shapes.

use steplens_model::hlo::{Array, Element, Shape};

use super::notation::joined;
use super::proto;

const TUPLE: u64 = 13;

/// Wraps the one shape that it holds.
const BUFFER: u64 = 34;

const HOST_SPACE: u64 = 5;

/// Each format's name and size in memory, by its number.
#[rustfmt::skip]
const ELEMENTS: [(&str, u16); 37] = [
    ("unknown", 0), ("pred", 8), ("s8", 8), ("s16", 16), ("s32", 32), ("s64", 64), ("u8", 8), ("u16", 16), ("u32", 32),
    ("u64", 64), ("f16", 16), ("f32", 32), ("f64", 64), ("tuple", 0), ("opaque", 0), ("c64", 64), ("bf16", 16),
    ("token", 0), ("c128", 128), ("f8e5m2", 8), ("f8e4m3fn", 8), ("s4", 8), ("u4", 8), ("f8e4m3b11fnuz", 8),
    ("f8e5m2fnuz", 8), ("f8e4m3fnuz", 8), ("s2", 8), ("u2", 8), ("f8e4m3", 8), ("f8e3m4", 8), ("s1", 8), ("u1", 8),
    ("f4e2m1fn", 8), ("f8e8m0fnu", 8), ("buffer", 0), ("f6e3m2fn", 8), ("f6e2m3fn", 8),
];

/// None if no array could have the shape. The protobuf decoder has limited the depth.
pub fn decode(shape: &proto::Shape) -> Option<Shape> {
    match shape.element {
        TUPLE => shape.parts.iter().map(decode).collect::<Option<_>>().map(Shape::Tuple),
        BUFFER => decode(shape.parts.first()?),
        _ => array(shape).map(Shape::Array),
    }
}

fn array(shape: &proto::Shape) -> Option<Array> {
    let dimensions: Vec<u64> = shape.dimensions.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
    let elements = dimensions.iter().try_fold(1_u64, |product, &size| product.checked_mul(size.max(1)))?;
    let (name, bits) = ELEMENTS.get(shape.element as usize).copied().unwrap_or(ELEMENTS[0]);
    let layout = shape.layout.as_ref();
    let packed = layout.map(|layout| layout.element_bits).filter(|&bits| bits > 0);
    // A GPU's other spaces, such as that of collectives, are parts of its main memory. Only a TPU has tiles.
    let is_elsewhere =
        |layout: &proto::Layout| layout.space == HOST_SPACE || (layout.space != 0 && !layout.tiles.is_empty());
    (elements <= Array::MAX_ELEMENTS).then_some(Array {
        element: Element { name, bits: packed.map_or(Ok(bits), u16::try_from).ok()? },
        dimensions,
        dynamic: (0..shape.is_dynamic.len()).filter(|&position| shape.is_dynamic[position]).collect(),
        layout: layout.map(layout_text).unwrap_or_default(),
        is_in_main_memory: !layout.is_some_and(is_elsewhere),
    })
}

fn layout_text(layout: &proto::Layout) -> String {
    let mut extras = String::new();
    for tile in &layout.tiles {
        let sizes = tile.values.iter().map(|&size| if size < 0 { "*".to_owned() } else { size.to_string() });
        extras += &format!("{}({})", if extras.is_empty() { "T" } else { "" }, joined(sizes, ","));
    }
    for (letter, value, plain) in
        [('L', layout.tail_alignment, 1), ('E', layout.element_bits, 0), ('S', layout.space, 0)]
    {
        if value > plain {
            extras += &format!("{letter}({value})");
        }
    }
    match (joined(&layout.minor_to_major, ","), extras.is_empty()) {
        (order, true) if order.is_empty() => order,
        (order, true) => format!("{{{order}}}"),
        (order, false) => format!("{{{order}:{extras}}}"),
    }
}
