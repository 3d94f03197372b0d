#![no_main]

steplens_fuzz::target!(NeuronProfile | NeuronMonitor, text);
