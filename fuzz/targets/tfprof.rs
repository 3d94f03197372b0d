#![no_main]

steplens_fuzz::target!(TfProf, protobuf);
