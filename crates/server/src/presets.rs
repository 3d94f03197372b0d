//! Choices of options that the viewer offers by name, and those that an exported page holds rows for.

use steplens_analysis::{Error, Hierarchy, Measure, Query, TABLES, Table};

pub struct Preset {
    pub name: &'static str,
    pub table: &'static str,
    pub settings: &'static [(&'static str, &'static str)],
}

/// Those of TensorFlow's Profiler UI, whose first forgot to leave out the variables that are not trained.
pub const PRESETS: [Preset; 3] = [
    Preset {
        name: "Trainable variables",
        table: "tfprof-scope",
        settings: &[("account_type_regexes", "_trainable_variables"), ("order_by", "name"), ("select", "params")],
    },
    Preset {
        name: "Float operations",
        table: "tfprof-op",
        settings: &[("min_float_ops", "1"), ("order_by", "float_ops"), ("select", "float_ops")],
    },
    Preset {
        name: "Time and memory",
        table: "tfprof-code",
        settings: &[("min_bytes", "1"), ("min_micros", "1"), ("order_by", "name"), ("select", "micros,bytes")],
    },
];

/// A table under some options.
pub struct Variant {
    pub table: &'static Table,
    pub settings: Vec<(String, String)>,
}

impl Variant {
    fn new(name: &str, settings: &[(&str, &str)]) -> Option<Self> {
        let table = TABLES.iter().copied().find(|table| table.name == name)?;
        // `select` chooses columns to show, and leaves the rows as they are.
        let shaping = settings.iter().filter(|(key, _)| *key != "select");
        Some(Self { table, settings: shaping.map(|&(key, value)| (key.to_owned(), value.to_owned())).collect() })
    }

    /// The table's name, and each option as ` KEY=VALUE`, in order.
    pub fn key(&self) -> String {
        let mut pairs: Vec<_> = self.settings.iter().map(|(key, value)| format!(" {key}={value}")).collect();
        pairs.sort_unstable();
        self.table.name.to_owned() + &pairs.concat()
    }
}

/// Every table under its default options, the presets, and each scope tree that the run has.
pub fn exported(query: &Query<'_>) -> Result<Vec<Variant>, Error> {
    let mut variants: Vec<_> = TABLES.iter().map(|&table| Variant { table, settings: Vec::new() }).collect();
    variants.extend(PRESETS.iter().filter_map(|preset| Variant::new(preset.table, preset.settings)));
    let measures = Measure::all(query)?;
    for hierarchy in Hierarchy::all(query)? {
        let of = |measure: &Measure| Variant::new("scopes", &[("of", hierarchy.name()), ("by", &measure.name)]);
        variants.extend(hierarchy.measures(&measures).iter().filter_map(of));
    }
    Ok(variants)
}
