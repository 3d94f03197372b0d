//! Tests of the real binary, on traces whose answers are known by construction or from their producer.

#![allow(clippy::unwrap_used)]

mod chrome;
mod command_line;
mod convert;
mod damage;
mod diagnosis;
mod diff;
mod embedded;
mod false_times;
mod formats;
mod inference;
mod input;
mod kineto;
mod memory;
mod neuron;
mod pod;
mod power;
mod programs;
mod properties;
mod ranks;
mod rapids;
mod recorded;
mod recordings;
#[cfg(target_os = "linux")]
mod robustness;
mod roofline;
mod rules;
mod runs;
mod scalene;
mod selection;
mod server;
mod stacks;
mod steps;
mod support;
mod tfprof;
mod timeline;
mod work;
mod xprof_server;
mod xspace;
