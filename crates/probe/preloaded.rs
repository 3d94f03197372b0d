//! The root of the static library that is linked with `c/` into the one that a job loads.

#![no_std]

extern crate steplens_probe;

unsafe extern "C" {
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    abort()
}
