//! The units of the TPUs that have hardware counters: which counters tell their work, and how much they can do.
//!
//! The weights and the peaks are those of XProf's utilization viewer.

const GIB: f64 = (1 << 30) as f64;

/// A generation of TPU.
pub struct Chip {
    /// As a capture names it.
    pub model: &'static str,
    pub hertz: f64,
    /// For each TensorCore.
    pub hbm_bytes_per_s: f64,
    pub cycles_per_xlu_instruction: f64,
}

pub const CHIPS: [Chip; 2] = [
    Chip { model: "TPU v6 Lite", hertz: 1.75e9, hbm_bytes_per_s: 1525.5 * GIB, cycles_per_xlu_instruction: 4.0 },
    Chip { model: "TPU v7x", hertz: 1.9e9, hbm_bytes_per_s: 3433.0 * GIB, cycles_per_xlu_instruction: 1.0 },
];

/// In each direction.
const ICI_BYTES_PER_S: f64 = 294_947_368_421.05;

const TILES: f64 = 16.0;

/// A part of a chip that has counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    TensorCore,
    Throttle,
    Hbm,
    Ici,
    /// The sequencer of a SparseCore.
    Sequencer,
    /// The tiles of a SparseCore.
    Tiles,
}

/// What a counter's name tells: `vf_chip_[die<N>_]<part>_..._unprivileged_[count_]<event>`.
pub struct Place<'a> {
    pub part: Part,
    /// The TensorCore or the SparseCore.
    pub core: u32,
    pub event: &'a str,
}

impl<'a> Place<'a> {
    /// `name` is in lower case.
    pub fn of(name: &'a str) -> Option<Self> {
        let (path, event) = name.strip_prefix("vf_chip_")?.split_once("_unprivileged_")?;
        let numbered = |path: &'a str, prefix| {
            let (number, rest) = path.strip_prefix(prefix)?.split_once('_')?;
            Some((u32::from(number.parse::<u8>().ok()?), rest))
        };
        let (die, path) = numbered(path, "die").unwrap_or((0, path));
        let event = event.strip_prefix("count_").unwrap_or(event);
        let (part, core) = match (path.split_once('_')?, numbered(path, "sc_")) {
            (("tc", rest), _) if rest.starts_with("tcs_") => (Part::TensorCore, die),
            (("pwrmgr", rest), _) if rest.contains("tc_throttle_core") => (Part::Throttle, die),
            (("hbm", rest), _) if rest.contains("hi_freq") => (Part::Hbm, die),
            (("oci", rest), _) if rest.starts_with("icr_") => (Part::Ici, 0),
            (_, Some((core, rest))) if rest.starts_with("scs_") => (Part::Sequencer, die * 2 + core),
            // Every tile counts the same cycles.
            (_, Some((core, rest)))
                if event == "cycles" && (rest.starts_with("sct_0_") || rest.starts_with("sctd_0_")) =>
            {
                (Part::Tiles, die * 2 + core)
            }
            (_, Some((core, rest))) if event != "cycles" && rest.starts_with("sct") => (Part::Tiles, die * 2 + core),
            _ => return None,
        };
        Some(Self { part, core, event })
    }
}

/// A unit whose work is a weighted sum of counters.
pub struct Formula {
    pub unit: &'static str,
    pub part: Part,
    pub measure: &'static str,
    /// Events with spaces between, where `#` stands for any digit, and the weight of each.
    pub terms: &'static [(&'static str, f64)],
    /// Of the counters, only those that end in this.
    pub suffix: &'static str,
    /// The most that it can do in a cycle.
    pub per_cycle: fn(&Chip) -> f64,
}

const fn formula(
    unit: &'static str,
    (part, measure): (Part, &'static str),
    terms: &'static [(&'static str, f64)],
    per_cycle: fn(&Chip) -> f64,
) -> Formula {
    Formula { unit, part, measure, terms, suffix: "", per_cycle }
}

const ISSUED: (Part, &str) = (Part::TensorCore, "instructions");
const BUSY: (Part, &str) = (Part::TensorCore, "cycles");
const SKIPPED: (Part, &str) = (Part::Throttle, "cycles");
const OF_SEQUENCER: (Part, &str) = (Part::Sequencer, "instructions");
const OF_TILES: (Part, &str) = (Part::Tiles, "instructions");

/// By the cycles that each instruction takes.
const MATMULS: &[(&str, f64)] = &[
    ("matmul_lmr_i4_mxu_# matmul_lmr_i8_mxu_#", 2.0),
    ("matmul_lmr_bf16_mxu_# matmul_vreg_f32_mxu_#", 4.0),
    ("matmul_vreg_i4_mxu_# matmul_vreg_i8_mxu_# matmul_vreg_f8_mxu_# matmul_vreg_bf16_mxu_#", 8.0),
];
const BF16: &[(&str, f64)] = &[("matmul_lmr_bf16_mxu_# matmul_vreg_f32_mxu_#", 4.0), ("matmul_vreg_bf16_mxu_#", 8.0)];
const CROSS_LANE: &[(&str, f64)] =
    &[("packed_xlu_# transpose_xlu_# rotate_permute_instruction_xlu_# rotate_permute_set_instruction_xlu_#", 1.0)];
const VPU_OPS: &str =
    "vpu_valu_fadd_ops_# vpu_valu_fmul_ops_# vpu_valu_fmac_ops_# vpu_valu_int_ops_# vpu_valu_misc_ops_#";
const HBM_READS: (&str, f64) = ("rd_resp_ps#", 32.0);
const HBM_WRITES: (&str, f64) = ("wr_req_ps# partial_write_req_ps#", 32.0);

fn hbm(chip: &Chip) -> f64 {
    chip.hbm_bytes_per_s / chip.hertz
}

fn ici(chip: &Chip) -> f64 {
    ICI_BYTES_PER_S / chip.hertz
}

fn xlu(chip: &Chip) -> f64 {
    1.0 / chip.cycles_per_xlu_instruction
}

pub const FORMULAS: &[Formula] = &[
    formula("Scalar ALUs", ISSUED, &[("scalar_alu_instruction_#", 1.0)], |_| 2.0),
    formula("Vector ALUs", ISSUED, &[("vector_alu_instruction_#", 1.0)], |_| 4.0),
    formula("Vector ops", ISSUED, &[(VPU_OPS, 1.0)], |_| 4.0),
    formula("VMEM loads", ISSUED, &[("vld_instruction_#", 1.0)], |_| 2.0),
    formula("VMEM stores", ISSUED, &[("vst_instruction", 1.0)], |_| 1.0),
    formula("MXUs busy", BUSY, &[("mxu_busy_1", 0.5), ("mxu_busy_2", 1.0)], |_| 1.0),
    formula("MXUs: none busy", BUSY, &[("mxu_busy_0", 1.0)], |_| 1.0),
    formula("MXUs: one busy", BUSY, &[("mxu_busy_1", 1.0)], |_| 1.0),
    formula("MXUs: both busy", BUSY, &[("mxu_busy_2", 1.0)], |_| 1.0),
    Formula { suffix: "0", ..formula("MXU 0", BUSY, MATMULS, |_| 1.0) },
    Formula { suffix: "1", ..formula("MXU 1", BUSY, MATMULS, |_| 1.0) },
    formula("MXUs: bf16 and f32", BUSY, BF16, |_| 2.0),
    formula("MXUs: f8", BUSY, &[("matmul_vreg_f8_mxu_#", 8.0)], |_| 2.0),
    formula("MXUs: int8", BUSY, &[("matmul_lmr_i8_mxu_#", 2.0), ("matmul_vreg_i8_mxu_#", 8.0)], |_| 2.0),
    formula("MXUs: int4", BUSY, &[("matmul_lmr_i4_mxu_#", 2.0), ("matmul_vreg_i4_mxu_#", 8.0)], |_| 2.0),
    formula("MXUs: pushing weights", BUSY, &[("matpush_cycles_mxu_#", 1.0)], |_| 2.0),
    formula("XLUs busy", BUSY, &[("xlu_busy_1", 0.5), ("xlu_busy_2", 1.0)], |_| 1.0),
    formula("XLUs: none busy", BUSY, &[("xlu_busy_0", 1.0)], |_| 1.0),
    formula("XLUs: one busy", BUSY, &[("xlu_busy_1", 1.0)], |_| 1.0),
    formula("XLUs: both busy", BUSY, &[("xlu_busy_2", 1.0)], |_| 1.0),
    Formula { suffix: "0", ..formula("XLU 0", ISSUED, CROSS_LANE, xlu) },
    Formula { suffix: "1", ..formula("XLU 1", ISSUED, CROSS_LANE, xlu) },
    formula("Clocks skipped", SKIPPED, &[("clocks_skipped", 1.0)], |_| 1.0),
    formula("Clocks skipped: external", SKIPPED, &[("ext_throttle_clocks_skipped", 1.0)], |_| 1.0),
    formula("Clocks skipped: voltage droop", SKIPPED, &[("ldidt_droop_clocks_skipped", 1.0)], |_| 1.0),
    formula("HBM", (Part::Hbm, "bytes"), &[HBM_READS, HBM_WRITES], hbm),
    formula("HBM reads", (Part::Hbm, "bytes"), &[HBM_READS], hbm),
    formula("HBM writes", (Part::Hbm, "bytes"), &[HBM_WRITES], hbm),
    formula("ICI reads", (Part::Ici, "bytes"), &[("bn_rd_req_#_insertion_count", 128.0)], ici),
    formula("ICI writes", (Part::Ici, "bytes"), &[("bn_wr_req_#_insertion_count", 128.0)], ici),
    formula("SparseCore sequencer", OF_SEQUENCER, &[("scalar_issue", 1.0)], |_| 1.0),
    formula("SparseCore sequencer: s0", OF_SEQUENCER, &[("s0_instruction", 1.0)], |_| 1.0),
    formula("SparseCore sequencer: s1", OF_SEQUENCER, &[("s1_instruction", 1.0)], |_| 1.0),
    formula("SparseCore sequencer: smisc", OF_SEQUENCER, &[("smisc_instruction", 1.0)], |_| 1.0),
    formula("SparseCore scalar", OF_TILES, &[("tec_scalar_issue", 1.0)], |_| TILES),
    formula("SparseCore scalar: s0", OF_TILES, &[("tec_s0_instruction", 1.0)], |_| TILES),
    formula("SparseCore scalar: s1", OF_TILES, &[("tec_s1_instruction", 1.0)], |_| TILES),
    formula("SparseCore scalar: smisc", OF_TILES, &[("tec_smisc_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector", OF_TILES, &[("vector_issue", 1.0)], |_| TILES),
    formula("SparseCore vector: v0", OF_TILES, &[("v0_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: v1", OF_TILES, &[("v1_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: v2", OF_TILES, &[("v2_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: vld", OF_TILES, &[("vld_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: vst", OF_TILES, &[("vst_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: vex", OF_TILES, &[("vex_instruction", 1.0)], |_| TILES),
    formula("SparseCore vector: vres", OF_TILES, &[("vres_instruction", 1.0)], |_| TILES),
];

impl Formula {
    /// The weight of the counter of `event`, if it has a part in the unit's work.
    pub fn weight(&self, event: &str) -> Option<f64> {
        let fits = |pattern: &str| {
            let is_alike = |(wanted, found): (u8, u8)| wanted == found || (wanted == b'#' && found.is_ascii_digit());
            pattern.len() == event.len() && pattern.bytes().zip(event.bytes()).all(is_alike)
        };
        let term = self.terms.iter().find(|(patterns, _)| patterns.split(' ').any(fits));
        term.filter(|_| event.ends_with(self.suffix)).map(|&(_, weight)| weight)
    }
}

impl Part {
    /// The counters that may give its cycles, the best first. The throttle's clock runs on while the core's is held.
    pub fn clocks(self) -> &'static [(Self, &'static str)] {
        const FREE_RUNNING: (Part, &str) = (Part::Throttle, "cycle_count");
        const OF_CORE: (Part, &str) = (Part::TensorCore, "cycles");
        match self {
            Self::TensorCore | Self::Throttle | Self::Ici => &[FREE_RUNNING, OF_CORE],
            Self::Hbm => &[OF_CORE],
            Self::Sequencer => &[(Self::Sequencer, "cycles")],
            Self::Tiles => &[(Self::Tiles, "cycles")],
        }
    }
}
