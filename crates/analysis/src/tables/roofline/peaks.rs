//! The roofs.

use indexmap::IndexMap;

use crate::cost::Precision;
use crate::cost::peaks::Peaks;
use crate::table::send;
use crate::{Column, Table, Unit, Value};

pub static TABLE: Table = Table {
    name: "peaks",
    about: "The most that one device can do in each precision, and where that figure is from",
    columns: &[
        Column::new("model", Unit::Text, "The product, as the trace names it"),
        Column::new("precision", Unit::Text, "The number format; `bf16` stands for `fp16` too"),
        Column::new("flops_per_s", Unit::FlopRate, "Its peak rate, without sparsity"),
        Column::new("bytes_per_s", Unit::ByteRate, "The peak bandwidth of the main memory"),
        Column::new("ridge", Unit::Real, "The flops for each byte above which computing is the limit"),
        Column::new("origin", Unit::Text, "The source of the figures"),
    ],
    settings: &[],
    needs_arguments: false,
    when_empty: "the hardware's peaks are unknown; give --peak-tflops and --peak-gbps",
    rows: |query, _, sink| {
        let ranks = query.summarize(|view| Peaks::of(view.trace, &view.rules.peaks))?;
        let by_model: IndexMap<_, _> = ranks.iter().map(|peaks| (&peaks.model, peaks)).collect();
        send(
            by_model
                .values()
                .flat_map(|peaks| peaks.flops.iter().map(|(&precision, &rate)| cells(peaks, precision, rate))),
            sink,
        )
    },
};

fn cells(peaks: &Peaks, precision: Precision, rate: f64) -> [Value<'_>; 6] {
    [
        Value::text(peaks.model.as_deref()),
        Value::Text(precision.name().into()),
        Value::real(Some(rate)),
        Value::real(peaks.bandwidth()),
        Value::real(peaks.bandwidth().map(|bandwidth| rate / bandwidth)),
        Value::Text(peaks.origin.as_str().into()),
    ]
}
