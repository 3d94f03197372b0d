#![no_main]

steplens_fuzz::target!(Scalene, text);
