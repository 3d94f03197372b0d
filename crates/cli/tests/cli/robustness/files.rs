//! Files that change, links that loop, missing rights and full disks.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::json;
use steplens_activity::StreamBuilder;

use super::protobuf::{packets, slice, track};
use super::{CONVERSIONS, answer, capped, capped_after};
use crate::support::events::{kernel, rank_trace};
use crate::support::recording::{Recording, State};
use crate::support::{Folder, Outcome, gzip, outcome, pick, repository, space};

/// The formats whose events are looked up again in the file, each with `count` of them.
fn long_traces(count: i64) -> [Vec<u8>; 4] {
    let (starts, mut stream) = (|| (1..=count).map(|number| number * 10), StreamBuilder::default());
    for start in starts().map(|start| start as u64 * 1000) {
        stream.kernel("k", 0, start, start + 5000);
        if start.is_multiple_of(1_000_000) {
            stream.frame();
        }
    }
    let gpu = space::plane("/device:GPU:0").line(7, "Stream #7", starts().map(|start| space::kernel("k", start, 5)));
    [
        rank_trace(0, 1, starts().map(|start| kernel("k", start, 5))).into(),
        space::space([gpu]).0,
        packets([track(1, 0, "t")].into_iter().chain(starts().flat_map(|start| slice(1, "k", start, start + 5)))).0,
        stream.finish(),
    ]
}

/// A conversion stalls on its pipe long before its last event, and `change` happens then.
fn convert_during(bytes: &[u8], change: impl FnOnce(&Path)) -> Outcome {
    let folder = Folder::of(bytes);
    let mut command = capped_after("exec", &folder, "convert trace --to chrome -o -");
    let mut child =
        command.env("RAYON_NUM_THREADS", "1").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    change(&folder.path("trace"));
    child.wait_with_output().unwrap().into()
}

fn cut(path: &Path, len: u64) {
    File::options().write(true).open(path).unwrap().set_len(len).unwrap();
}

#[test]
fn a_file_that_grows_or_vanishes_is_read_as_it_was_and_one_that_shrinks_is_an_error() {
    for bytes in long_traces(30_000) {
        let grow = |path: &Path| File::options().append(true).open(path).unwrap().write_all(&bytes).unwrap();
        for outcome in [convert_during(&bytes, grow), convert_during(&bytes, |path| fs::remove_file(path).unwrap())] {
            assert_eq!((outcome.status, outcome.stdout.matches(r#""name":"k""#).count()), (0, 30_000));
        }
        let Outcome { status, stderr, .. } = convert_during(&bytes, |path| cut(path, 1000));
        assert!(status == 1 && stderr.contains("trace: the file changed while it was being read"), "{stderr}");
    }
}

#[test]
fn a_file_that_is_rewritten_all_the_time_opens_or_is_refused_by_name() {
    let mut recording = Recording::new();
    for line in 0..2000 {
        recording.main(1, State::Python, &format!("{line}:main"));
    }
    let fixtures = ["scalene/profile.json.gz", "tfprof/gpu/profile_4.gz", "stacks/cpu.pprof", "stacks/py-spy.folded"];
    let fixtures = fixtures.map(|name| fs::read(repository().join("tests/fixtures").join(name)).unwrap());
    for bytes in long_traces(2000).into_iter().chain(fixtures).chain([recording.bytes()]) {
        let (folder, is_over) = (Folder::of(&bytes), AtomicBool::new(false));
        let path = folder.path("trace");
        let rewrite = || {
            for round in (0..20_000).take_while(|_| !is_over.load(Relaxed)) {
                fs::write(&path, &bytes).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(round % 5));
                if round % 3 == 0 { fs::remove_file(&path).unwrap() } else { cut(&path, bytes.len() as u64 / 2) }
            }
        };
        let outcomes = std::thread::scope(|scope| {
            scope.spawn(rewrite);
            ([(); 8].map(|()| capped(&folder, "show kernel-stats trace")), is_over.store(true, Relaxed)).0
        });
        for Outcome { status, stderr, .. } in outcomes {
            assert!(status == 0 || (status == 1 && stderr.contains("trace: ")), "exit {status}: {stderr}");
        }
    }
}

fn rank(rank: i64) -> String {
    rank_trace(rank, 2, (0..300).map(|number| kernel(&format!("k{}", number * 7919), number * 10, 5)))
}

#[test]
fn links_that_loop_are_passed_over_in_a_folder_and_refused_when_named() {
    let folder = Folder::new().with("logs/a/rank0.json", rank(0)).with("logs/b/rank1.json", rank(1));
    let links = [("self", "self"), ("one", "other"), ("other", "one"), ("a/b", "../b"), ("b/a", "../a"), ("here", ".")];
    for (link, target) in links.into_iter().chain([("lost.trace.json", "lost.trace.json")]) {
        symlink(target, folder.path("logs").join(link)).unwrap();
    }
    let inputs = answer(&folder, "show inputs logs");
    assert_eq!(pick(&inputs, "rank"), json!([[0], [1]]));
    assert!(inputs["warnings"].to_string().contains("lost.trace.json: Too many levels of symbolic links"));
    for link in ["logs/self", "logs/one"] {
        capped(&folder, &format!("report {link}")).fails(1, &format!("{link}: Too many levels of symbolic links"));
    }
}

#[test]
fn what_may_not_be_read_is_named_and_the_rest_is_reported() {
    let folder =
        Folder::new().with("logs/rank0.json", rank(0)).with("logs/rank1.json", rank(1)).with("logs/shut/a", "");
    let set_modes = |mode| {
        for name in ["logs/rank1.json", "logs/shut"] {
            fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0);
    let is_root = File::open(folder.path("logs/rank1.json")).is_ok();
    let start = if is_root { "exec setpriv --bounding-set -dac_override,-dac_read_search" } else { "exec" };
    let [all, file, shut] = ["logs", "logs/rank1.json", "logs/shut"]
        .map(|path| outcome(&mut capped_after(start, &folder, &format!("report {path} --format json"))));
    set_modes(0o700);
    file.fails(1, "logs/rank1.json: Permission denied");
    shut.fails(1, "logs/shut: Permission denied");
    assert_eq!(all.status, 0);
    assert!(["rank1.json", "shut"].iter().all(|name| all.stdout.contains(&format!("{name}: Permission denied"))));
}

#[test]
fn a_fault_of_the_disk_is_named() {
    // Nothing is mapped at address 0, so reading there fails as a bad sector does.
    capped(&Folder::new(), "report /proc/self/mem").fails(1, "/proc/self/mem: Input/output error");
}

/// A write past the first 512 bytes of any file fails.
const WITHOUT_ROOM: &str = "trap '' XFSZ && ulimit -f 1 && exec";

#[test]
fn a_conversion_that_runs_out_of_room_leaves_only_the_earlier_output() {
    for form in CONVERSIONS {
        let earlier = if form == "parquet" { "out/steps.parquet" } else { "out" };
        let folder = Folder::of(rank(0)).with(earlier, "earlier");
        let line = format!("convert trace --to {form} -o out");
        outcome(&mut capped_after(WITHOUT_ROOM, &folder, &line)).fails(1, "cannot write the output: File too large");
        assert_eq!(fs::read_to_string(folder.path(earlier)).unwrap(), "earlier");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2, "{form}");
    }
}

#[test]
fn a_full_temporary_folder_is_named() {
    for bytes in long_traces(100) {
        let folder = Folder::of(gzip(bytes));
        let outcome = outcome(&mut capped_after(WITHOUT_ROOM, &folder, "show kernel-stats trace"));
        outcome.fails(1, "trace: cannot unpack it under");
        outcome.fails(1, "(TMPDIR chooses the folder): File too large");
    }
}

#[test]
fn more_ranks_than_the_process_may_open_files_all_count() {
    let with_rank =
        |folder: Folder, rank| folder.with(&format!("{rank}.json"), rank_trace(rank, 100, [kernel("gemm", 1, 5)]));
    let folder = (0..100).fold(Folder::new(), with_rank);
    let shown = outcome(&mut capped_after("ulimit -n 40 && exec", &folder, "show kernel-stats . --format json"));
    assert_eq!(shown.stderr, "");
    assert_eq!(pick(&serde_json::from_str(&shown.stdout).unwrap(), "count"), json!([[100]]));
}
