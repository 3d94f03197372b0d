#![no_main]

steplens_fuzz::target!(XSpace, protobuf);
