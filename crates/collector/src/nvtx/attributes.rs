//! Reads what a program passes to NVTX.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{c_char, c_void};

use steplens_channel::Attributes;

use super::names::Handle;
use crate::system;

/// The argument that says what an event or a name is. NVTX has most functions once for each.
pub trait Message: Copy {
    /// Gives its attributes, whose name may lie in `spare`.
    ///
    /// # Safety
    /// It is null or what NVTX asks for, and lasts as long as the result is used.
    unsafe fn attributes<'a>(self, spare: &'a mut String) -> Attributes<'a>;

    /// Its text alone.
    ///
    /// # Safety
    /// As for `attributes`.
    unsafe fn text<'a>(self) -> Cow<'a, [u8]> {
        let mut spare = String::new();
        // SAFETY: the caller's promise.
        unsafe { self.attributes(&mut spare) }.name.to_vec().into()
    }
}

pub type Narrow = *const c_char;
/// `wchar_t` has 32 bits on Linux.
pub type Wide = *const u32;
pub type Extended = *const EventAttributes;

/// `nvtxEventAttributes_t`. Later versions may only append.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct EventAttributes {
    version: u16,
    size: u16,
    category: u32,
    color_type: u32,
    color: u32,
    payload_type: u32,
    reserved: u32,
    payload: [u8; 8],
    message_type: u32,
    message: *const c_void,
}

impl Message for Narrow {
    #[inline]
    unsafe fn attributes<'a>(self, _: &'a mut String) -> Attributes<'a> {
        // SAFETY: the caller's promise.
        Attributes { name: unsafe { system::text(self) }.unwrap_or_default(), ..Attributes::default() }
    }

    unsafe fn text<'a>(self) -> Cow<'a, [u8]> {
        // SAFETY: the caller's promise.
        unsafe { system::text(self) }.unwrap_or_default().into()
    }
}

impl Message for Wide {
    unsafe fn attributes<'a>(self, spare: &'a mut String) -> Attributes<'a> {
        if !self.is_null() {
            // SAFETY: it ends with a zero, at which this stops.
            let units = (0..).map(|index| unsafe { self.add(index).read() }).take_while(|&unit| unit != 0);
            spare.extend(units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)));
        }
        Attributes { name: spare.as_bytes(), ..Attributes::default() }
    }
}

impl Message for Extended {
    #[inline]
    unsafe fn attributes<'a>(self, spare: &'a mut String) -> Attributes<'a> {
        // SAFETY: the caller's promise. Some programs leave `size` 0, so it is not asked.
        let Some(event) = (unsafe { self.as_ref() }) else { return Attributes::default() };
        // SAFETY: the type tells what the message is, and the only registered strings are ours.
        let name = unsafe {
            match event.message_type {
                1 => Message::attributes(event.message as Narrow, spare).name,
                2 => Message::attributes(event.message as Wide, spare).name,
                3 => event.message.cast::<Handle>().as_ref().map_or(&[][..], |handle| handle.0),
                _ => &[],
            }
        };
        let [a, b, c, d, ..] = event.payload;
        let (payload_kind, payload) = match event.payload_type {
            kind @ 1..=3 => (kind as u8, u64::from_ne_bytes(event.payload)),
            kind @ 4..=6 => (kind as u8, u32::from_ne_bytes([a, b, c, d]).into()),
            // A structured payload points to data that only its schema explains.
            _ => (0, 0),
        };
        let color = (event.color_type == 1).then_some(event.color);
        Attributes { name, category: event.category, color, payload_kind, payload }
    }
}
