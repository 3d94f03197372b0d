#![no_main]

steplens_fuzz::target!(Pprof, protobuf);
