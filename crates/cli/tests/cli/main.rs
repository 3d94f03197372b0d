//! Tests of the real binary, on traces whose answers are known by construction or from their producer.

#![allow(clippy::unwrap_used)]

mod chrome;
mod command_line;
mod damage;
mod false_times;
mod formats;
mod inference;
mod input;
mod kineto;
mod memory;
mod pod;
mod power;
mod programs;
mod properties;
mod recorded;
mod roofline;
mod rules;
mod runs;
mod selection;
mod server;
mod support;
mod timeline;
mod work;
mod xspace;
