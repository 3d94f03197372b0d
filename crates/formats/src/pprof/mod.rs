//! Reads pprof profiles: Go's, JAX's of device memory, our own and any other.

mod frames;
pub mod proto;
mod recognise;
mod values;

use prost::Message;
use steplens_model::profile::Recorder;
use steplens_model::words::counted;
use steplens_model::{Diagnostics, Framework, PS_PER_NS, WidePs, clamp_time};

use self::frames::{Frames, Texts};
use self::proto::Profile;
pub(crate) use self::recognise::recognises;
use crate::read::Decoded;
use crate::wire;
use crate::{Cause, stacks};

pub(crate) fn read(bytes: &[u8]) -> Result<Decoded, Cause> {
    let mut diagnostics = Diagnostics::default();
    let profile = decode(bytes, &mut diagnostics);
    let texts = Texts::new(&profile.strings);
    if !profile.sample_types.iter().any(|it| texts.get(it.name).or(texts.get(it.unit)).is_some()) {
        return Err(match diagnostics.warnings.is_empty() && profile.samples.is_empty() {
            true => Cause::NotATrace("it begins like a pprof profile, but does not say what it measures"),
            false => Cause::Unusable("the pprof profile breaks off before its names, which come last".to_owned()),
        });
    }
    // A cut between two of its texts leaves a well-formed message.
    let is_lost = |text: i64| usize::try_from(text).is_ok_and(|text| text >= profile.strings.len());
    if diagnostics.repaired == 0 && profile.functions.iter().any(|it| is_lost(it.name) || is_lost(it.file)) {
        diagnostics
            .warnings
            .push("the file is cut short, and the names of some functions or files are lost".to_owned());
        diagnostics.repaired += 1;
    }
    let Frames { mut code, locations, unknown, unsymbolized } = Frames::of(&profile, &texts);
    let (mut stacks, mut incomplete) = (Vec::with_capacity(profile.samples.len()), 0);
    for sample in &profile.samples {
        let frames = |id| locations.get(id).map_or(std::slice::from_ref(&unknown), Vec::as_slice);
        let mut frames = sample.location_ids.iter().rev().flat_map(frames);
        incomplete += u64::from(frames.clone().any(|frame| frame.0 == unknown.0));
        stacks.push(frames.try_fold(None, |parent, &frame| stacks::call(&mut code, parent, frame))?);
    }
    let dropped = diagnostics.dropped;
    let series = values::series(&profile, &stacks, &texts, &mut diagnostics);

    if diagnostics.dropped > dropped {
        let negative = "left out negative sums; to compare profiles, give both to `steplens diff`";
        diagnostics.warnings.push(negative.to_owned());
    }
    if incomplete > 0 {
        diagnostics.repaired += incomplete;
        diagnostics.warnings.push(format!("kept {} with frames that are missing", counted(incomplete, "sample")));
    }
    if unsymbolized > 0 {
        diagnostics.notes.push(format!(
            "the profile has only addresses for {}; `pprof -proto BINARY PROFILE` writes it with their names",
            counted(unsymbolized, "location")
        ));
    }
    let in_ps = |ns: i64| WidePs::from(ns.max(0)) * WidePs::from(PS_PER_NS);
    let duration = Some(clamp_time(in_ps(profile.duration_ns))).filter(|&duration| duration > 0);
    let is_jax = code.functions().any(|function| function.file.contains("jax/_src/"));
    let mut trace = stacks::trace(code, series, Recorder { name: "pprof".to_owned(), duration, ..Recorder::default() });
    trace.origin = in_ps(profile.time_ns);
    let (framework, records) = (is_jax.then_some(Framework::Jax), profile.samples.len() as u64);
    Ok(Decoded { traces: vec![trace], framework, records, diagnostics, ..Decoded::default() })
}

/// Field by field, so that a fault spares the rest.
fn decode(mut bytes: &[u8], diagnostics: &mut Diagnostics) -> Profile {
    let (mut profile, mut broken) = (Profile::default(), 0);
    while !bytes.is_empty() {
        let before = bytes;
        if wire::field(&mut bytes).is_err() {
            diagnostics.warnings.push("the file is cut short or damaged; what came before is kept".to_owned());
            diagnostics.repaired += 1;
            break;
        }
        broken += u64::from(profile.merge(&before[..before.len() - bytes.len()]).is_err());
    }
    diagnostics.dropped += broken;
    diagnostics
        .warnings
        .extend((broken > 0).then(|| format!("dropped {} with broken fields", counted(broken, "record"))));
    profile
}
