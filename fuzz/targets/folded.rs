#![no_main]

steplens_fuzz::target!(Folded, text);
