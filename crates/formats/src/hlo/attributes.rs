//! An instruction's attributes as HLO text, in the order in which XLA writes them.

use std::fmt::{Display, Write};

use steplens_model::hlo::Accuracy;

use super::notation::{self, braced, joined, named};
use super::proto::{DotAxes, Indexing, Instruction};
use super::{literal, shape};

const ALGORITHMS: &str = "unset dot_any_f8_any_f8_f32 dot_any_f8_any_f8_f32_fast_accum dot_f16_f16_f16 dot_f16_f16_f32 \
    dot_bf16_bf16_bf16 dot_bf16_bf16_f32 dot_bf16_bf16_f32_x3 dot_bf16_bf16_f32_x6 dot_tf32_tf32_f32 \
    dot_tf32_tf32_f32_x3 dot_f32_f32_f32 dot_f64_f64_f64 dot_bf16_bf16_f32_x9";

const PRECISIONS: &str = "default high highest";

pub fn accuracy(instruction: &Instruction) -> Accuracy {
    instruction.precision.as_ref().map_or_else(Accuracy::default, |precision| Accuracy {
        is_highest: precision.operands.iter().any(|&operand| named(PRECISIONS, operand) == "highest"),
        algorithm: (precision.algorithm != 0).then(|| named(ALGORITHMS, precision.algorithm)),
    })
}

/// `called` has the names of the computations that it runs.
pub fn text(instruction: &Instruction, called: &[&str]) -> String {
    let mut out = Attributes(String::new());
    out.add_if(instruction.channel > 0, "channel_id", instruction.channel);
    out.of_opcode(instruction);
    out.calls(&instruction.opcode, called);
    out.add_some("sharding", instruction.sharding.as_ref().map(notation::sharding));
    let frontend = instruction.frontend.as_ref().filter(|frontend| !frontend.entries.is_empty());
    out.add_some("frontend_attributes", frontend.map(notation::frontend));
    out.flag("is_composite", instruction.is_composite);
    out.0
}

struct Attributes(String);

impl Attributes {
    fn add(&mut self, name: &str, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.0, ", {name}={value}");
    }

    fn add_some(&mut self, name: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.add(name, value));
    }

    fn add_if(&mut self, is_wanted: bool, name: &str, value: impl Display) {
        self.add_some(name, is_wanted.then_some(value));
    }

    fn flag(&mut self, name: &str, is_set: bool) {
        self.add_if(is_set, name, true);
    }

    fn list(&mut self, name: &str, values: &[i64]) {
        self.add(name, braced(values));
    }

    fn list_if_any(&mut self, name: &str, values: &[i64]) {
        self.add_some(name, (!values.is_empty()).then(|| braced(values)));
    }

    fn of_opcode(&mut self, it: &Instruction) {
        match it.opcode.strip_suffix("-start").unwrap_or(&it.opcode) {
            "get-tuple-element" => self.add("index", it.tuple_index),
            "iota" => self.add_some("iota_dimension", it.dimensions.first()),
            "reshape" => self.add_some("inferred_dimension", it.dimensions.first().filter(|&&axis| axis >= 0)),
            "broadcast" | "reduce" | "transpose" | "reverse" | "map" => self.list("dimensions", &it.dimensions),
            "slice" => self.add("slice", notation::slice(&it.slice)),
            "dynamic-slice" => self.list("dynamic_slice_sizes", &it.dynamic_slice_sizes),
            "pad" => self.add_some("padding", it.padding.as_ref().map(|padding| notation::padding(&padding.axes))),
            "rng" => self.add("distribution", named("rng_invalid rng_uniform rng_normal", it.distribution)),
            "rng-bit-generator" => {
                self.add("algorithm", named("rng_default rng_three_fry rng_philox", it.rng_algorithm))
            }
            "rng-get-and-update-state" => self.add("delta", it.delta),
            "cholesky" => self.flag("lower", it.cholesky.as_ref().is_some_and(|options| options.lower)),
            "async" => {
                self.add_if(!["", "main"].contains(&&*it.thread), "async_execution_thread", format!("{:?}", it.thread))
            }
            "compare" => {
                self.add("direction", &it.direction);
                self.add_if(it.comparison == "TOTALORDER", "type", &it.comparison);
            }
            "fusion" => {
                self.add("kind", &it.fusion_kind);
                self.aliases(it);
            }
            "fft" => {
                self.add("fft_type", named("FFT IFFT RFFT IRFFT", it.fft_type));
                self.list("fft_length", &it.fft_length);
            }
            "topk" => {
                self.add("k", it.k);
                self.add("largest", it.largest);
            }
            "reduce-precision" => {
                self.add("exponent_bits", it.exponent_bits);
                self.add("mantissa_bits", it.mantissa_bits);
            }
            "batch-norm-training" | "batch-norm-inference" | "batch-norm-grad" => {
                self.add("epsilon", literal::single(it.epsilon));
                self.add("feature_index", it.feature_index);
            }
            "collective-permute" => {
                let pairs = it.source_targets.iter().map(|pair| braced([pair.first, pair.second]));
                self.add("source_target_pairs", braced(pairs));
            }
            "all-reduce"
            | "all-gather"
            | "all-to-all"
            | "ragged-all-to-all"
            | "reduce-scatter"
            | "collective-broadcast" => {
                self.collective(it);
            }
            "custom-call" => self.custom_call(it),
            _ => self.of_any_opcode(it),
        }
    }

    /// Those whose presence tells that they apply.
    fn of_any_opcode(&mut self, it: &Instruction) {
        self.list_if_any("dimensions", &it.dimensions);
        let window = it.window.as_ref().filter(|window| !window.axes.is_empty());
        self.add_some("window", window.map(|window| notation::window(&window.axes)));
        self.add_some("dim_labels", it.convolution.as_ref().map(notation::dimension_labels));
        self.add_if(it.feature_groups > 1, "feature_group_count", it.feature_groups);
        self.add_if(it.batch_groups > 1, "batch_group_count", it.batch_groups);
        it.dot.iter().for_each(|axes| self.dot(axes));
        if let Some(ragged) = &it.ragged {
            ragged.dot.iter().for_each(|axes| self.dot(axes));
            self.list("lhs_ragged_dims", &ragged.lhs_ragged);
            self.list_if_any("rhs_group_dims", &ragged.rhs_group);
        }
        if let Some(precision) = it.precision.as_ref().filter(|it| it.operands.iter().any(|&operand| operand != 0)) {
            self.add("operand_precision", braced(precision.operands.iter().map(|&operand| named(PRECISIONS, operand))));
        }
        self.add_some("algorithm", accuracy(it).algorithm);
        if let Some(axes) = &it.gather {
            let batch = ["operand_batching_dims", "start_indices_batching_dims"];
            self.indexing(axes, ["offset_dims", "collapsed_slice_dims", "start_index_map"], batch);
            self.list("slice_sizes", &it.slice_sizes);
        }
        if let Some(axes) = &it.scatter {
            let batch = ["input_batching_dims", "scatter_indices_batching_dims"];
            self.indexing(axes, ["update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims"], batch);
        }
        if let Some(solve) = &it.solve {
            self.flag("left_side", solve.left_side);
            self.flag("lower", solve.lower);
            self.flag("unit_diagonal", solve.unit_diagonal);
            self.add("transpose_a", named("TRANSPOSE_INVALID NO_TRANSPOSE TRANSPOSE ADJOINT", solve.transpose));
        }
        self.flag("indices_are_sorted", it.indices_are_sorted);
        self.flag("unique_indices", it.unique_indices);
        self.flag("is_stable", it.is_stable);
        self.flag("is_host_transfer", it.is_host_transfer);
    }

    fn dot(&mut self, axes: &DotAxes) {
        self.list_if_any("lhs_batch_dims", &axes.lhs_batch);
        self.list("lhs_contracting_dims", &axes.lhs_contracting);
        self.list_if_any("rhs_batch_dims", &axes.rhs_batch);
        self.list("rhs_contracting_dims", &axes.rhs_contracting);
    }

    fn indexing(&mut self, axes: &Indexing, [window, collapsed, map]: [&str; 3], [operand, index]: [&str; 2]) {
        self.list(window, &axes.window);
        self.list(collapsed, &axes.collapsed);
        self.list(map, &axes.index_map);
        self.list_if_any(operand, &axes.operand_batch);
        self.list_if_any(index, &axes.index_batch);
        self.add("index_vector_dim", axes.index_vector);
    }

    fn collective(&mut self, it: &Instruction) {
        let gathers = it.opcode.starts_with("all-gather");
        self.add("replica_groups", notation::replica_groups(it));
        self.flag("constrain_layout", it.constrains_layout);
        self.flag("use_global_device_ids", it.uses_global_ids && !gathers);
        self.list_if_any("dimensions", &it.dimensions);
        self.flag("use_global_device_ids", it.uses_global_ids && gathers);
    }

    fn custom_call(&mut self, it: &Instruction) {
        const VERSIONS: &str = "UNSPECIFIED ORIGINAL STATUS_RETURNING STATUS_RETURNING_UNIFIED TYPED_FFI";
        self.of_any_opcode(it);
        self.add("custom_call_target", format_args!("{:?}", it.target));
        let layouts = joined(it.operand_layouts.iter().filter_map(shape::decode), ", ");
        self.add_if(it.constrains_layout, "operand_layout_constraints", format_args!("{{{layouts}}}"));
        self.flag("custom_call_has_side_effect", it.has_side_effect);
        self.aliases(it);
        self.add_if(it.api_version > 1, "api_version", format_args!("API_VERSION_{}", named(VERSIONS, it.api_version)));
    }

    fn aliases(&mut self, it: &Instruction) {
        self.add_some("output_to_operand_aliasing", (!it.aliases.is_empty()).then(|| notation::aliases(&it.aliases)));
    }

    fn calls(&mut self, opcode: &str, called: &[&str]) {
        let names = || joined(called.iter().map(|name| format!("%{name}")), ", ");
        match (opcode, called) {
            (_, []) | ("async-update" | "async-done", _) => {}
            ("while", [body, condition]) => self.add("condition", format_args!("%{condition}, body=%{body}")),
            ("select-and-scatter", [select, scatter]) => {
                self.add("select", format_args!("%{select}, scatter=%{scatter}"))
            }
            ("conditional", _) => self.add("branch_computations", format_args!("{{{}}}", names())),
            ("custom-call", _) => self.add("called_computations", format_args!("{{{}}}", names())),
            ("fusion" | "async-start", _) => self.add("calls", names()),
            _ => self.add("to_apply", names()),
        }
    }
}
