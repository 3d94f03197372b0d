//! Traces that the real frameworks recorded; `tests/fixtures/record.py` and `examples/ddp/train.py` made them.

use serde_json::{Value, json};

use crate::support::{Folder, repository};

fn fixture(name: &str) -> Folder {
    Folder::new().with_copy(name, &format!("tests/fixtures/{name}"))
}

#[test]
fn self_times_equal_pytorchs_own() {
    let folder = fixture("torch/trace.json.gz");
    let want: Value =
        serde_json::from_slice(&std::fs::read(repository().join("tests/fixtures/torch/key_averages.json")).unwrap())
            .unwrap();
    let rows = folder.show("ops", "name count self_us");
    assert!(want.as_object().unwrap().len() > 10);
    for (name, want) in want.as_object().unwrap() {
        let row = rows.as_array().unwrap().iter().find(|row| row[0] == **name).unwrap();
        assert!((row[2].as_f64().unwrap() - want["self_us"].as_f64().unwrap()).abs() < 0.01, "{row} against {want}");
        // PyTorch folds an op that is the only child of one of the same name into it.
        assert!(row[1].as_u64() >= want["count"].as_u64(), "{row} against {want}");
    }
    folder.is_quiet();
}

#[test]
fn jax_steps_include_the_work_that_outlasts_their_markers() {
    let folder = fixture("jax/host.xplane.pb");
    let steps = folder.show("steps", "name duration_us host_us compute_us");
    let matmul = folder.show("hlo-ops", "count total_us source op")[0].clone();
    assert_eq!((&matmul[0], &matmul[3]), (&json!(3), &json!("jit(step)/dot_general")));
    assert!(matmul[2].as_str().unwrap().starts_with("record.py:"));
    assert_eq!(steps.as_array().unwrap().len(), 3);
    for step in steps.as_array().unwrap() {
        let share = step[3].as_f64().unwrap() / matmul[1].as_f64().unwrap();
        assert!((0.25..0.45).contains(&share) && step[1].as_f64() > step[2].as_f64(), "{step}");
    }
}

#[test]
fn the_json_export_agrees_with_its_xspace() {
    let (space, export) = (fixture("jax/host.xplane.pb"), fixture("jax/host.trace.json.gz"));
    assert_eq!(export.show("hlo-ops", "name count total_us"), space.show("hlo-ops", "name count total_us"));
    assert_eq!(export.show("steps", "name duration_us"), space.show("steps", "name duration_us"));
}

#[test]
fn tensorflow_has_its_marked_steps_and_no_others() {
    let folder = fixture("tensorflow/host.xplane.pb");
    assert_eq!(folder.show("steps", "name"), json!([["train 0"], ["train 1"], ["train 2"]]));
    assert_eq!(folder.json("report .")["framework"], "TensorFlow");
    folder.is_quiet();
}

#[test]
fn the_readme_shows_what_the_example_prints() {
    let mut command = Folder::new().command("report examples/loader --limit 5");
    let outcome = crate::support::outcome(command.current_dir(repository()));
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    assert!(
        outcome.stdout.contains("train.py:27 __getitem__") && readme.contains(&outcome.stdout),
        "{}",
        outcome.stdout
    );
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_stored_recording_of_version_1_keeps_opening() {
    let folder = fixture("steplens/version-1.steplens");
    let lines = folder.show("lines", "code python_us wait_us alloc_bytes leak");
    let of = |code: &str| lines.as_array().unwrap().iter().find(|row| row[0] == code).unwrap().clone();
    let (spin, sleep, keep) =
        (of("for i in range(3_000_000): total += i & 1"), of("time.sleep(0.04)"), of("KEPT.append(bytes(1 << 20))"));
    assert!(spin[1].as_f64().unwrap() > 50_000.0 && sleep[2].as_f64().unwrap() > 1_400_000.0, "{lines}");
    assert_eq!((keep[3].as_u64().unwrap() >> 20, &keep[4], &spin[4]), (40, &json!(true), &json!(false)));
    assert_eq!(folder.show("threads", "role thread"), json!([["main", "main"], ["child", "main"]]));
    folder.is_quiet();
}
