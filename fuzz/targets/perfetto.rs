#![no_main]

steplens_fuzz::target!(Perfetto, protobuf);
