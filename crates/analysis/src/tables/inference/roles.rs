//! What the events of TensorFlow Serving, its batch schedulers and the device runtimes mean for a request.

use std::io;

use steplens_model::{Attribute, Catalog, Kind, Label, Trace};

use crate::input::probe;
use crate::input::transfers::Transfer;
use crate::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The root of a request, unless it is part of another or of a batch.
    Request,
    /// A run of a model within a request or a batch.
    Run,
    Batch,
    /// A request is queued for a batch.
    Schedule,
    /// A batch joins and pads its requests' inputs.
    Concat,
    /// The TPU's runtime is called.
    Execute,
    Launch,
    /// The runtime learns that a program has ended.
    Callback,
    /// A kernel, or a program on a TPU.
    DeviceWork,
    /// An op on the host, which is the model's work if there is no device.
    HostWork,
    /// A copy, or the start of one that a [`Role::Done`] ends.
    Transfer(Transfer),
    Done,
    /// A pool's thread records only the two ends of a task.
    TaskStart,
    TaskStop,
}

/// A server that writes one of these also writes later ones, for its inner layers.
const RUNS: [&[&str]; 4] =
    [&["BatchingSessionRun"], &["TfrtModelRun"], &["ServingModelRun"], &["SessionRun", "RunGraph"]];

/// The role of each label; none at all if the trace is of no server.
pub fn of_labels(view: &View<'_>) -> io::Result<Vec<Option<Role>>> {
    let Trace { catalog, tracks, .. } = view.trace;
    let mut roles: Vec<_> = catalog.labels().iter().map(|label| role(label, catalog)).collect();
    let layer = |label: usize| RUNS.iter().position(|names| names.contains(&catalog.name(label as u32)));
    if roles.contains(&Some(Role::Run)) {
        let labels = tracks.iter().flat_map(|track| &track.spans.label).map(|&label| label as usize);
        let outermost = labels.filter(|&label| roles[label] == Some(Role::Run)).filter_map(layer).min();
        for (label, role) in roles.iter_mut().enumerate() {
            if *role == Some(Role::Run) && layer(label) == outermost {
                *role = Some(Role::Request);
            }
        }
    }
    let roots = probe::labels_with(view, Attribute::Named("_r"), |level| (level.integer()? == -1).then_some(()))?;
    for label in roots.into_keys() {
        roles[label as usize] = Some(Role::Request);
    }
    let is_served = roles.iter().any(|role| matches!(role, Some(Role::Request | Role::Batch)));
    Ok(if is_served { roles } else { Vec::new() })
}

fn role(label: &Label, catalog: &Catalog) -> Option<Role> {
    let name = &catalog[label.name];
    Some(match label.kind {
        Kind::Kernel | Kind::Module => Role::DeviceWork,
        Kind::Copy => Role::Transfer(Transfer::of(label, catalog)?),
        Kind::Op | Kind::HloOp => Role::HostWork,
        Kind::Launch => Role::Launch,
        _ => match name {
            _ if RUNS.iter().any(|names| names.contains(&name)) => Role::Run,
            _ if name.starts_with("ModelServerRequest_") => Role::Request,
            "ProcessBatch" | "OrbaxServing::ProcessBatch" => Role::Batch,
            "ScheduleWithSplit" | "ScheduleWithoutSplit" | "ScheduleWithEagerSplit" | "ASBSQueue::Schedule" => {
                Role::Schedule
            }
            "ConcatInputTensors" | "MergeInputTensors" | "OrbaxServing::ConcatInputBuffers" | "BrainSessionRun" => {
                Role::Concat
            }
            "tpu::System::Execute" => Role::Execute,
            _ if name.starts_with("TPUPartitionedCallOp-") => Role::Execute,
            "DoEnqueueContinuationProgram" => Role::Launch,
            "CompleteCallbacks" => Role::Callback,
            "WriteHbm"
            | "TransferH2DRequest"
            | "TransferPreprocessedH2DRequest"
            | "tpu::System::TransferToDevice=>IssueEvent" => Role::Transfer(Transfer::ToDevice),
            "ReadHbm" | "TransferD2HRequest" | "tpu::System::TransferFromDevice=>IssueEvent" => {
                Role::Transfer(Transfer::FromDevice)
            }
            _ if name.starts_with("tpu::System::Transfer") && name.ends_with("=>IssueEvent=>Done") => Role::Done,
            "ThreadpoolListener::StartRegion" => Role::TaskStart,
            "ThreadpoolListener::StopRegion" => Role::TaskStop,
            _ => return None,
        },
    })
}
