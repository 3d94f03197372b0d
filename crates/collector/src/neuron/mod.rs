//! What the preloaded wrappers of AWS Neuron's runtime, `c/neuron.c`, call before and after each of its functions.

#![allow(unsafe_code)]

mod api;
mod trace;

use std::ffi::c_char;

use steplens_channel::neuron::{Message, NO_BYTES};

use self::api::Find;
use crate::{link, system};

const INIT: u32 = 1;
const CLOSE: u32 = 2;
const EXECUTE: u32 = 3;
const TRACE: u32 = 4;

/// The wrappers' `struct call`.
#[repr(C)]
struct Call {
    function: *const c_char,
    find: Find,
    model: usize,
    bytes: u64,
    /// 0 if the call is not being timed.
    start: u64,
    role: u32,
    status: u32,
}

#[unsafe(no_mangle)]
extern "C" fn steplens_neuron_enter(call: &mut Call) {
    system::contained((), || {
        match call.role {
            CLOSE => trace::close(),
            TRACE => return trace::leave_to_job(),
            // The call of `nrt_init` may have gone past the wrappers.
            EXECUTE => trace::begin(call.find),
            _ => {}
        }
        if link::is_recording() {
            call.start = system::now();
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn steplens_neuron_leave(call: &mut Call) {
    system::contained((), || {
        if call.start != 0 {
            let end = system::now();
            // SAFETY: the name is a literal in the wrappers.
            let function = unsafe { system::text(call.function) }.and_then(|name| str::from_utf8(name).ok());
            send(Message::Call {
                function: function.unwrap_or_default(),
                stack: link::python_stack(),
                start: call.start,
                end,
                bytes: Some(call.bytes).filter(|&bytes| bytes != NO_BYTES),
                model: call.model as u64,
                status: call.status,
            });
        }
        if call.role == INIT && call.status == 0 {
            trace::begin(call.find);
        }
    });
}

fn send(message: Message<'_>) -> bool {
    link::send_neuron(&message.encode())
}
