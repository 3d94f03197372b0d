#![no_main]

steplens_fuzz::target!(Nsight, binary);
