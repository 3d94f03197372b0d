#![no_main]

steplens_fuzz::target!(Chrome, text);
