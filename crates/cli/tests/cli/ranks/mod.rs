mod clocks;
mod collectives;
mod job;
mod path;
mod stragglers;
