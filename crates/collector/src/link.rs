//! What the calling thread can tell `steplens record`. None of this waits for the recorder.

use steplens_channel::Entry;

use crate::target::Target;
use crate::thread;

pub fn recorder() -> Option<&'static Target> {
    Target::get().filter(|target| target.is_recorder())
}

/// Whether a recorder wants records now. The first call in a process looks for one.
pub fn is_recording() -> bool {
    recorder().is_some_and(Target::is_on)
}

/// Whether none will ever want them again. This asks the kernel whether the recorder lives.
pub fn is_over() -> bool {
    recorder().inspect(|target| target.check_recorder()).is_none_or(Target::is_over)
}

/// The id of this thread's Python stack, or 0 if it has none. It holds only in what this thread sends next.
pub fn python_stack() -> u32 {
    recorder().and_then(|target| thread::with(|thread| thread.outlet.to(target).python_stack())).unwrap_or(0)
}

/// Sends a message about Neuron's runtime. One for which there is no room is counted as dropped.
pub fn send_neuron(message: &[u8]) -> bool {
    send(&Entry::Neuron(message))
}

/// Adds a warning to the recording.
pub fn warn(text: &str) {
    send(&Entry::Warning(text));
}

fn send(entry: &Entry<'_>) -> bool {
    recorder().is_some_and(|target| !target.is_over() && thread::send(target, entry))
}

/// Says where the call of CUDA with this correlation id was made.
pub fn send_launch(correlation: u32) {
    let Some(target) = recorder().filter(|target| target.is_on()) else { return };
    thread::with(|thread| {
        let connection = thread.outlet.to(target);
        // A call of the runtime makes one of the driver, with the same id.
        if std::mem::replace(&mut connection.last_launch, correlation) != correlation
            && let stack @ 1.. = connection.python_stack()
        {
            connection.send(&Entry::Launch { correlation, stack });
        }
    });
}
