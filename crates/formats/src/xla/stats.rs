//! The stats that decide what an event is and what it is linked to. All others are left in the file.

/// A stat that the readers act on. Those before [`Stat::HloOp`] differ from event to event, and the rest
/// describe what equal events share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stat {
    Correlation,
    ProducerType,
    Producer,
    ConsumerType,
    Consumer,
    RootLevel,
    IsAsync,
    Group,
    StepNumber,
    Iteration,
    Context,
    RunId,
    QueueId,
    DeviceOrdinal,
    DeviceOffset,
    DeviceDuration,
    CounterValue,
    KernelDetails,
    CopyDetails,
    FillDetails,
    HloOp,
    HloModule,
    ProgramId,
    StepName,
    GraphType,
    LongName,
    HloCategory,
    FrameworkOp,
    /// Where TensorFlow 2.3 and earlier name a kernel's op.
    OldFrameworkOp,
    /// JAX's scope path, or the node of a TensorFlow 1 op.
    Name,
    Source,
    Flops,
    ModelFlops,
    Bytes,
    /// The CUDA or HIP graph that launched a kernel.
    Graph,
}

impl Stat {
    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"correlation_id" => Self::Correlation,
            b"_pt" => Self::ProducerType,
            b"_p" => Self::Producer,
            b"_ct" => Self::ConsumerType,
            b"_c" => Self::Consumer,
            b"_r" => Self::RootLevel,
            b"_a" => Self::IsAsync,
            b"group_id" => Self::Group,
            b"step_num" => Self::StepNumber,
            b"iter_num" => Self::Iteration,
            b"id" => Self::Context,
            b"run_id" => Self::RunId,
            b"queue_id" => Self::QueueId,
            b"device_ordinal" => Self::DeviceOrdinal,
            b"device_offset_ps" => Self::DeviceOffset,
            b"device_duration_ps" => Self::DeviceDuration,
            b"counter_value" => Self::CounterValue,
            b"kernel_details" => Self::KernelDetails,
            b"memcpy_details" => Self::CopyDetails,
            b"memset_details" => Self::FillDetails,
            b"hlo_op" => Self::HloOp,
            b"hlo_module" => Self::HloModule,
            b"program_id" => Self::ProgramId,
            b"step_name" => Self::StepName,
            b"graph_type" => Self::GraphType,
            b"long_name" => Self::LongName,
            b"hlo_category" => Self::HloCategory,
            b"tf_op" => Self::FrameworkOp,
            b"level 0" => Self::OldFrameworkOp,
            b"name" => Self::Name,
            b"source" => Self::Source,
            b"flops" => Self::Flops,
            b"model_flops" => Self::ModelFlops,
            b"bytes_accessed" => Self::Bytes,
            b"cuda_graph_id" => Self::Graph,
            _ => return None,
        })
    }

    /// Whether it goes into the event's label.
    #[inline]
    pub fn is_descriptive(self) -> bool {
        self >= Self::HloOp
    }

    /// Whether it means anything on the host. There, `tf_op` for one tells who asked for an allocation.
    pub fn applies_to_host(self) -> bool {
        self <= Self::LongName
    }
}

/// A set of the stats that are not descriptive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StatSet(pub u32);

impl StatSet {
    pub const fn of(stats: &[Stat]) -> Self {
        match stats {
            [] => Self(0),
            [first, rest @ ..] => Self(Self::of(rest).0 | 1 << *first as u32),
        }
    }

    #[inline]
    pub fn has(self, stat: Stat) -> bool {
        self.0 & 1 << stat as u32 != 0
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
