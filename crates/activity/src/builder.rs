//! Whole streams in memory, for tests and examples.

use crate::{Api, ApiKind, FrameEncoder, Header, Kernel, Marker, MarkerFlags, ObjectId, Record, callback_id};

/// Builds a stream. Times are stored as given, so they should not be 0, which means unknown.
pub struct StreamBuilder {
    bytes: Vec<u8>,
    encoder: FrameEncoder,
    thread: ObjectId,
}

impl Default for StreamBuilder {
    fn default() -> Self {
        Self::new(&Header::new("steplens"))
    }
}

impl StreamBuilder {
    /// A stream with this header. Host records are on thread 1 of process 1 to begin with.
    pub fn new(header: &Header) -> Self {
        let thread = ObjectId::thread(1, 1);
        Self { bytes: header.encode(), encoder: FrameEncoder::new(), thread }
    }

    /// Puts the calls and markers that follow on this thread.
    pub fn on_thread(&mut self, process_id: u32, thread_id: u32) -> &mut Self {
        self.thread = ObjectId::thread(process_id, thread_id);
        self
    }

    /// Adds any record.
    pub fn push<'a>(&mut self, record: impl Record<'a>) -> &mut Self {
        self.encoder.push(&record);
        self
    }

    /// Adds a call of a function such as `cudaLaunchKernel_v7000`. An unknown one gets id 0.
    pub fn call(&mut self, function: &str, correlation_id: u32, start: u64, end: u64) -> &mut Self {
        let (kind, cbid) = callback_id(function).unwrap_or((ApiKind::RUNTIME, 0));
        let ObjectId { process_id, thread_id, .. } = self.thread;
        let return_value = 0;
        self.push(Api { kind, cbid, start, end, process_id, thread_id, correlation_id, return_value })
    }

    /// Adds a kernel on stream 7 of device 0.
    pub fn kernel(&mut self, name: &str, correlation_id: u32, start: u64, end: u64) -> &mut Self {
        let name = Some(name.as_bytes());
        self.push(Kernel { name, correlation_id, start, end, stream_id: 7, ..Kernel::default() })
    }

    /// Starts a range in the default domain.
    pub fn start(&mut self, id: i32, name: &str, timestamp: u64) -> &mut Self {
        self.marker(MarkerFlags::START, id, Some(name), timestamp)
    }

    /// Ends a range.
    pub fn end(&mut self, id: i32, timestamp: u64) -> &mut Self {
        self.marker(MarkerFlags::END, id, None, timestamp)
    }

    /// Adds a mark in the default domain.
    pub fn mark(&mut self, id: i32, name: &str, timestamp: u64) -> &mut Self {
        self.marker(MarkerFlags::INSTANTANEOUS, id, Some(name), timestamp)
    }

    fn marker(&mut self, flags: MarkerFlags, id: i32, name: Option<&str>, at: u64) -> &mut Self {
        let (object_id, name) = (Some(self.thread), name.map(str::as_bytes));
        self.push(Marker { flags, timestamp: at, id, object_id, name, domain: None })
    }

    /// Closes the frame, even an empty one.
    pub fn frame(&mut self) -> &mut Self {
        self.bytes.extend_from_slice(self.encoder.finish());
        self
    }

    /// The stream so far, after closing the frame if it has records.
    pub fn finish(&mut self) -> Vec<u8> {
        if !self.encoder.is_empty() {
            self.frame();
        }
        self.bytes.clone()
    }
}
