//! Tests of the real binary, on traces whose answers are known by construction or from their producer.

#![allow(clippy::unwrap_used)]

mod chrome;
mod command_line;
mod damage;
mod false_times;
mod formats;
mod kineto;
mod properties;
mod recorded;
mod rules;
mod runs;
mod selection;
mod server;
mod support;
mod timeline;
mod xspace;
