mod clocks;
mod collectives;
mod job;
mod large;
mod path;
mod stragglers;
