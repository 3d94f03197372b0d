//! Ranks merged into one file, and parts cut out of a run.

use serde_json::{Value, json};

use super::{TRACE_FORMATS, chrome_events, converted, job};
use crate::support::events::*;
use crate::support::viewer::fields;
use crate::support::{Folder, space};

#[test]
fn merged_ranks_read_back_as_those_ranks_however_often() {
    let tables = [
        ("steps", "rank step name start_us duration_us host_us"),
        ("devices", "rank device span_us busy_us"),
        ("events", "rank device process track kind name start_us duration_us step launch_id"),
    ];
    for form in TRACE_FORMATS {
        let (job, once) = (job(), converted(&job(), form));
        assert_eq!(once.show("devices", "rank busy_us"), json!([[1, 63], [3, 69]]));
        for back in [&once, &converted(&once, "chrome"), &converted(&once, "perfetto")] {
            for (table, columns) in tables {
                assert_eq!(back.show(table, columns), job.show(table, columns), "{form}: {table}");
            }
        }
        let third = converted(&once, &format!("{form} --ranks 3"));
        assert_eq!(third.show("devices", "rank busy_us"), json!([[3, 69]]));
    }
}

#[test]
fn a_host_keeps_the_rank_that_its_name_gave_it() {
    let host = |duration| {
        let gpu = space::plane("/device:GPU:0").line(1, "Stream #1", [space::kernel("gemm", 10, duration)]);
        space::space([gpu])
    };
    let job = Folder::new().with("a.xplane.pb", host(5)).with("b.xplane.pb", host(6));
    for form in TRACE_FORMATS {
        let second = converted(&job, &format!("{form} --ranks 1"));
        assert_eq!(second.show("devices", "rank busy_us"), job.show("devices --ranks 1", "rank busy_us"));
    }
}

#[test]
fn a_step_keeps_the_work_that_it_launched_and_the_calls_around_it() {
    for form in TRACE_FORMATS {
        let back = converted(&job(), &format!("{form} --ranks 3 --steps 1"));
        assert_eq!(
            back.show("events", "name start_us duration_us step"),
            json!([
                ["kernel of step 1", 110, 23, 0],
                ["train.py(3): main", 0, 100, 0],
                ["ProfilerStep#8", 0, 100, 0],
                ["aten::mm", 10, 30, 0],
                ["cudaLaunchKernel", 20, 1, 0],
            ]),
            "{form}"
        );
        let columns = "rank name duration_us host_us";
        assert_eq!(back.show("steps", columns), job().show("steps --ranks 3 --steps 1", columns), "{form}");
        back.is_quiet();
    }
}

#[test]
fn inferred_steps_are_still_steps_when_too_few_are_left_to_repeat() {
    let of_step = |at: i64| {
        ["a", "b", "c"].into_iter().zip(0..).flat_map(move |(name, place)| {
            let start = 1000 + at * 100 + place * 20;
            launched(name, start, start + 5, 10)
        })
    };
    let (whole, columns) = (Folder::of(trace((0..8).flat_map(of_step))), "duration_us inferred");
    for form in TRACE_FORMATS {
        let back = converted(&whole, &format!("{form} --steps 4"));
        assert_eq!(back.show("steps", columns), whole.show("steps --steps 4", columns), "{form}");
        assert_eq!(back.show("kernels --steps 0", "count"), json!([[1], [1], [1]]));
    }
}

#[test]
fn a_time_range_clips_as_it_does_in_tables() {
    for form in TRACE_FORMATS {
        let back = converted(&job(), &format!("{form} --from 115us --until 215us"));
        assert_eq!(
            back.show("kernels", "name count total_us"),
            json!([["kernel of step 0", 2, 14], ["kernel of step 1", 2, 10]])
        );
        let columns = "name count total_us self_us";
        assert_eq!(back.show("ops", columns), job().show("ops --from 115us --until 215us", columns), "{form}");
        back.is_quiet();
    }
}

#[test]
fn a_counter_begins_with_the_value_that_held_at_the_cut() {
    let mut events = chrome_events(&converted(&job(), "chrome --ranks 1 --from 115us --until 215us"));
    events.retain(|event| event["ph"] == "C");
    assert_eq!(fields(&events.into(), "ts args"), json!([[1115, {"": 0.0}], [1150, {"": 1.0}]]));
}

#[test]
fn text_and_pages_are_cut_too() {
    let read = |arguments| std::fs::read_to_string(converted(&job(), arguments).path("trace")).unwrap();
    let text = read("nvtxt --ranks 1 --steps 2");
    assert_eq!((text.matches("kernel of step").count(), text.matches("kernel of step 2").count()), (1, 1));

    let page = read("html --ranks 3 --from 105us --until 195us");
    let snapshot = page.split_once(r#"id="snapshot">"#).unwrap().1.split_once("</script>").unwrap().0;
    assert!(snapshot.contains("kernel of step 0") && !snapshot.contains("kernel of step 2"));
    let Value::Object(tracks) = serde_json::from_str::<Value>(snapshot).unwrap()["tracks"].take() else { panic!() };
    assert_eq!([&tracks["start_us"], &tracks["end_us"]], [105.0, 195.0]);
    assert!(tracks["groups"].as_array().unwrap().iter().all(|group| group["rank"] == 3));
}

#[test]
fn what_is_not_there_or_makes_no_sense_is_refused() {
    let job = job();
    for (arguments, status, words) in [
        ("perfetto --ranks 2", 2, "no rank 2; there are 1,3"),
        ("parquet --steps 9", 2, "no step 9"),
        ("pprof --from 2ms --until 1ms", 2, "ends before it begins"),
        ("pprof --measure memory", 1, "no allocation"),
        ("chrome --measure host", 2, "only with --to pprof"),
        ("chrome --set events.args=true", 2, "only with --to parquet"),
        ("parquet --set args=true", 2, "not TABLE.KEY"),
        ("rapids-json --steps 1", 2, "only by --ranks"),
    ] {
        job.run(&format!("convert . --to {arguments} -o out")).fails(status, words);
        assert_eq!(std::fs::read_dir(job.path("")).unwrap().count(), 1, "{arguments}");
    }
}
