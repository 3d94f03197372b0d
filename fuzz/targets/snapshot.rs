#![no_main]

steplens_fuzz::target!(Snapshot, binary);
