//! Captures traces from the profiler servers of running jobs.
