//! `convert --to rapids-json` and `--to nvtxt`.

use steplens_activity::*;

use super::{T0, at, batches, decorated, stream};
use crate::support::events::{kernel, op, trace};
use crate::support::{Folder, zstd};

const OPENING: &str = "\
@NameProcess,ProcessId,Name
NameProcess,0,\"GPU\"
@NameOsThread,ProcessId,ThreadId,Name
@RangePush,Time,ProcessId,ThreadId,CategoryId,Color,Message
@RangePop,Time,ProcessId,ThreadId
TimeBase=Relative
Payload=0
";

/// The lines after the opening, with the times as microseconds after `T0`.
fn nvtxt(folder: &Folder) -> Vec<String> {
    let text = folder.run("convert . --to nvtxt -o -").stdout;
    let short = |field: &str| match field.parse::<u64>() {
        Ok(time) if time >= T0 && (time - T0).is_multiple_of(1000) => ((time - T0) / 1000).to_string(),
        _ => field.to_owned(),
    };
    text.strip_prefix(OPENING)
        .unwrap()
        .lines()
        .map(|line| line.split(',').map(short).collect::<Vec<_>>().join(","))
        .collect()
}

fn without_pops(mut lines: Vec<String>) -> Vec<String> {
    lines.retain(|line| !line.starts_with("RangePop"));
    lines
}

#[test]
fn json_has_the_stored_fields_and_none_of_ours() {
    let mut stream = stream();
    let (flags, object_id) = (MarkerFlags(4 | 32), Some(ObjectId::thread(4, 0)));
    stream.frame().push(Name { id: 1, name: Some(b"main"), ..Name::default() });
    stream.push(Overhead { overhead_kind: OverheadKind::MODULE_LOADING, end: T0, ..Overhead::default() });
    stream.push(Marker { flags, id: -1, object_id, name: Some("\"é🚀\n\x01".as_bytes()), ..Marker::default() });
    stream.push(MarkerData { flags: MarkerFlags(0x81), payload: 5, ..MarkerData::default() });
    stream.push(Api { kind: ApiKind::DRIVER, ..Api::default() }).push(Api::default());
    let expected = r#"{
}
{
  "api": [
    {
      "kind": "Driver"
    },
    {
    }
  ],
  "marker": [
    {
      "flags": "End SyncAcquireFailed",
      "id": -1,
      "object_id": {
        "process_id": 4
      },
      "name": "\"\u00E9\uD83D\uDE80\n\u0001"
    }
  ],
  "marker_data": [
    {
      "flags": 129
    }
  ],
  "overhead": [
    {
      "overhead_kind": 64,
      "end": 1716897600000000001
    }
  ]
}
"#;
    let piped = Folder::new().run_with_input("convert - --to rapids-json -o -", &zstd(stream.finish()));
    assert_eq!(piped.stdout, expected);
}

#[test]
fn only_a_stream_has_records_to_print() {
    let folder = Folder::of(trace([kernel("k", 0, 1)]));
    folder.run("convert trace --to rapids-json -o out").fails(1, "only a spark-rapids stream");
    assert!(!folder.path("out").exists());
}

#[test]
fn nvtxt_goes_by_frame_and_then_by_kind() {
    let mut stream = batches(1);
    let fill = Memset { value: 9, bytes: 64, flags: TransferFlags::ASYNC, stream_id: 8, ..Memset::default() };
    let (overhead_kind, object_id) = (OverheadKind::BUFFER_FLUSH, Some(ObjectId::thread(40, 0x4100)));
    stream.push(Overhead { overhead_kind, object_id, start: at(3), end: at(4) });
    stream.push(Memset { start: at(1), end: at(2), ..fill });
    assert_eq!(
        nvtxt(&Folder::of(stream.finish())),
        [
            r#"RangePush,1,40,65,0,PaleGreen,"cudaMemcpyAsync_ptsz_v7000""#,
            "RangePop,5,40,65",
            r#"RangePush,6,40,65,0,PaleGreen,"cudaLaunchKernel_v7000""#,
            "RangePop,9,40,65",
            r#"NameOsThread,0,7,"Stream 7""#,
            r#"RangePush,40,0,7,0,Blue,"scan(float*)""#,
            "RangePop,60,0,7",
            r#"RangePush,10,0,7,0,Gold,"HtoD 3000 bytes""#,
            "RangePop,40,0,7",
            r#"RangePush,0,40,65,0,4473924,"batch""#,
            "RangePop,100,40,65",
            r#"NameOsThread,0,8,"Stream 8""#,
            r#"RangePush,1,0,8,0,Olive,"Memset 64 bytes to 9 async""#,
            "RangePop,2,0,8",
            r#"RangePush,3,40,65,0,OrangeRed,"Buffer flush""#,
            "RangePop,4,40,65",
        ]
    );
}

#[test]
fn nvtxt_loses_no_record_and_has_no_bad_line() {
    let mut stream = stream();
    stream.push(Api { cbid: 9999, start: at(0), end: at(1), process_id: 40, thread_id: 0x4101, ..Api::default() });
    stream.start(1, "never ends", at(1)).mark(2, "a \"b\"\nC:\\", at(2));
    stream.kernel("f", 0, at(3), at(4)).kernel("_Z1gILm3ELj4EEvv", 0, at(4), at(5));
    stream.push(Kernel { start: at(5), end: at(6), device_id: 1, stream_id: 7, ..Kernel::default() });
    let copy = Memcpy { copy_kind: MemcpyKind::HTOA, src_kind: MemoryKind::PINNED, stream_id: 7, ..Memcpy::default() };
    stream.push(Memcpy { start: at(6), end: at(7), ..copy });
    stream.push(Overhead { object_id: Some(ObjectId::default()), start: at(7), end: at(8), ..Overhead::default() });
    let lines = nvtxt(&Folder::of(stream.finish()));
    assert_eq!(lines.last().unwrap(), "RangePop,8,40,4194304");
    assert_eq!(
        without_pops(lines),
        [
            r#"RangePush,0,40,65,0,PaleGreen,"Runtime API 9999""#,
            r#"NameOsThread,40,4194304,"Thread 16640""#,
            "@Marker,Time,ProcessId,ThreadId,CategoryId,Color,Message",
            r#"Marker,2,40,4194304,0,4473924,"a 'b' C:\ ""#,
            r#"NameOsThread,0,7,"Stream 7""#,
            r#"RangePush,3,0,7,0,Blue,"f""#,
            r#"RangePush,4,0,7,0,Blue,"void g<3ul, 4u>()""#,
            r#"NameProcess,0,"GPU 0""#,
            r#"NameProcess,4194304,"GPU 1""#,
            r#"NameOsThread,4194304,7,"Stream 7""#,
            r#"RangePush,5,4194304,7,0,Blue,"unnamed kernel""#,
            r#"RangePush,6,0,7,0,Gold,"HtoA Pinned 0 bytes""#,
            r#"NameOsThread,0,0,"Stream 0""#,
            r#"RangePush,7,0,0,0,OrangeRed,"Unknown""#,
            r#"RangePush,1,40,4194304,0,4473924,"never ends""#,
        ]
    );
}

#[test]
fn nvtxt_has_names_colours_and_payloads() {
    assert_eq!(
        without_pops(nvtxt(&Folder::of(decorated()))),
        [
            "@NameCategory,CategoryId,Name",
            r#"NameCategory,3,"io""#,
            "Payload=-7",
            r#"RangePush,0,40,65,3,4278223103,"join""#,
            "Payload=0",
            r#"NameOsThread,40,65,"worker""#,
        ]
    );
}

#[test]
fn executors_with_one_pid_get_rows_of_their_own() {
    let bytes = batches(1).finish();
    let folder = Folder::new().with("rapids-profile-a-0.bin", &bytes).with("rapids-profile-a-4.bin", &bytes);
    let names: Vec<_> = nvtxt(&folder).into_iter().filter(|line| line.starts_with("NameProcess")).collect();
    assert_eq!(
        names,
        [
            r#"NameProcess,40,"rank 0: executor 0 (process 40)""#,
            r#"NameProcess,4194304,"rank 1: executor 4 (process 40)""#,
            r#"NameProcess,0,"rank 0: GPU 0""#,
            r#"NameProcess,4194305,"rank 1: GPU 0""#,
        ]
    );
}

#[test]
fn ranges_keep_their_looks_through_the_model() {
    let chrome = Folder::of(Folder::of(decorated()).run("convert trace --to chrome -o -").stdout);
    let text = chrome.run("convert trace --to nvtxt -o -").stdout;
    assert!(text.contains("Payload=-7\nRangePush,0,40,16640,3,4278223103,\"join\"\n"), "{text}");
}

#[test]
fn any_run_gives_nvtxt() {
    let folder = Folder::of(trace([op("say \"hi\"", 10, 30), kernel("_Z4gemmPf", 20, 5)]));
    let text = folder.run("convert trace --to nvtxt -o -").stdout;
    let events: Vec<_> = text.lines().filter(|line| line.starts_with("Range") || line.starts_with("NameOs")).collect();
    assert_eq!(
        events,
        [
            r#"NameOsThread,0,7,"stream 7""#,
            r#"RangePush,10000,0,7,0,Blue,"gemm(float*)""#,
            "RangePop,15000,0,7",
            r#"NameOsThread,40,40,"thread 40""#,
            r#"RangePush,0,40,40,0,4473924,"say 'hi'""#,
            "RangePop,30000,40,40",
        ]
    );
}
