#![no_main]

steplens_fuzz::target!(Recording, recording);
