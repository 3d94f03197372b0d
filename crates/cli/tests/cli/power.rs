//! Power, energy and hardware counters.
