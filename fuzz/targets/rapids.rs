#![no_main]

steplens_fuzz::target!(Rapids, binary);
