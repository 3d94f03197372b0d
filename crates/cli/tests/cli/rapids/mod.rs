//! Spark-rapids streams, and the conversions.

mod damage;
mod reading;
mod to_chrome;
mod to_text;

use steplens_activity::*;

/// A date in 2024, in nanoseconds that no double can hold.
const T0: u64 = 1_716_897_600_000_000_001;

/// Some microseconds after `T0`.
fn at(us: u64) -> u64 {
    T0 + us * 1000
}

fn stream() -> StreamBuilder {
    let mut stream = StreamBuilder::default();
    stream.on_thread(40, 0x4100);
    stream
}

/// A frame for each batch of 100 µs, whose range ends in the next. The device copies for 30 µs and computes for 20.
fn batches(count: u32) -> StreamBuilder {
    let mut stream = stream();
    stream.push(Device { name: Some(b"NVIDIA A10"), num_multiprocessors: 72, ..Device::default() });
    for batch in 0..count {
        let (time, id) = (|us| at(u64::from(batch) * 100 + us), 1 + batch * 2);
        let (copy_kind, src_kind, dst_kind) = (MemcpyKind::HTOD, MemoryKind::PAGEABLE, MemoryKind::DEVICE);
        let copy = Memcpy { copy_kind, src_kind, dst_kind, bytes: 3000, stream_id: 7, ..Memcpy::default() };
        let shape =
            Kernel { grid_x: 8, grid_y: 2, grid_z: 1, block_x: 64, block_y: 1, block_z: 1, ..Kernel::default() };
        let needs = Kernel { registers_per_thread: 32, static_shared_memory: 16, dynamic_shared_memory: 8, ..shape };
        let kernel = Kernel { name: Some(b"_Z4scanPf"), stream_id: 7, correlation_id: id + 1, ..needs };
        stream.start(batch as i32, "batch", time(0));
        stream.call("cudaMemcpyAsync_ptsz_v7000", id, time(1), time(5));
        stream.push(Memcpy { start: time(10), end: time(40), correlation_id: id, ..copy });
        stream.call("cudaLaunchKernel_v7000", id + 1, time(6), time(9));
        stream.push(Kernel { start: time(40), end: time(60), ..kernel }).frame().end(batch as i32, time(100));
    }
    stream
}

/// A range with a domain, a named category, a colour and a payload, on a named thread. Its data comes a frame late.
fn decorated() -> Vec<u8> {
    let (mut stream, domain) = (stream(), Some(&b"cudf"[..]));
    let (object_id, name) = (Some(ObjectId::thread(40, 0x4100)), Some(&b"join"[..]));
    stream.push(Name { kind: NameKind::THREAD, id: 0x4100, name: Some(b"worker"), domain: None });
    stream.push(Name { kind: NameKind::CATEGORY, id: 3, name: Some(b"io"), domain });
    stream.push(Name { kind: NameKind::CATEGORY, id: 3, name: Some(b"of another domain"), domain: None });
    stream.push(Marker { id: 1, timestamp: at(0), object_id, name, domain, ..Marker::default() }).end(1, at(9)).frame();
    let data = MarkerData { id: 1, color: 0xff00_80ff, category: 3, ..MarkerData::default() };
    stream.push(MarkerData { payload_kind: PayloadKind::I32, payload: u64::from(-7_i32 as u32), ..data }).finish()
}

/// Where each frame begins, the header first.
fn frame_starts(stream: &[u8]) -> Vec<usize> {
    let next = |&start: &usize| Some(start + frame_size(&stream[start..])?).filter(|&next| next < stream.len());
    std::iter::successors(Some(0), next).collect()
}
