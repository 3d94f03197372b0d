//! Tells the work that carries data between a host and a device.

use steplens_model::{Catalog, Kind, Label};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    ToDevice,
    FromDevice,
    /// A program takes data that the host has queued, and waits if there is none.
    Infeed,
    Outfeed,
}

impl Transfer {
    pub fn of(label: &Label, catalog: &Catalog) -> Option<Self> {
        if label.kind == Kind::Copy {
            let name = catalog[label.name].to_ascii_lowercase();
            let says = |words: [&str; 3]| words.iter().any(|word| name.contains(word));
            if says(["htod", "h2d", "hosttodevice"]) {
                return Some(Self::ToDevice);
            } else if says(["dtoh", "d2h", "devicetohost"]) {
                return Some(Self::FromDevice);
            }
        }
        let op = &catalog[label.hlo.filter(|_| label.kind == Kind::HloOp)?];
        match &catalog[op.category.unwrap_or(op.name)] {
            name if name.starts_with("infeed") => Some(Self::Infeed),
            name if name.starts_with("outfeed") => Some(Self::Outfeed),
            _ => None,
        }
    }
}
