//! An output appears whole, and replaces nothing that it should not.

use std::fs;

use super::{job, rank};
use crate::support::{Folder, outcome};

fn names(folder: &Folder, below: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(below)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn no_format_replaces_an_input_under_any_of_its_names() {
    let job = job();
    #[cfg(unix)]
    std::os::unix::fs::symlink("in/a.json", job.path("link")).unwrap();
    for form in ["perfetto", "pprof", "parquet"] {
        for name in ["in/a.json", "in/../in/b.json"].into_iter().chain(cfg!(unix).then_some("link")) {
            assert_eq!(job.run(&format!("convert in --to {form} --ranks 1 -o {name}")).status, 2, "{form} {name}");
        }
    }
    if cfg!(target_os = "linux") {
        let input = fs::File::open(job.path("in/a.json")).unwrap();
        outcome(job.command("convert - --to chrome -o in/a.json").stdin(input)).fails(2, "is an input");
    }
    assert_eq!(names(&job, "in"), ["a.json", "b.json"]);
    assert_eq!(fs::read_to_string(job.path("in/a.json")).unwrap(), rank(1));
}

#[test]
fn a_conversion_that_fails_leaves_the_earlier_output() {
    let job = job().with("out", "earlier").with("tables/steps.parquet", "earlier");
    job.run("convert in --to pprof --measure memory -o out").fails(1, "no allocation");
    job.run("convert in --to parquet --steps 9 -o tables").fails(2, "no step 9");
    for name in ["out", "tables/steps.parquet"] {
        assert_eq!(fs::read_to_string(job.path(name)).unwrap(), "earlier");
    }
    assert_eq!(names(&job, ""), ["in", "out", "tables"]);
}

#[test]
fn a_folder_of_tables_replaces_only_another() {
    let job =
        job().with("old/allocators.parquet", "stale").with("mine/notes.txt", "").with("odd/steps.parquet", rank(0));
    for folder in ["new/", "old"] {
        assert_eq!(job.run(&format!("convert in --to parquet -o {folder}")).status, 0);
    }
    let listed = job.json("tables in")["tables"].as_array().unwrap().clone();
    let mut wanted: Vec<_> =
        listed.iter().map(|table| format!("{}.parquet", table["name"].as_str().unwrap())).collect();
    wanted.sort();
    assert_eq!((&names(&job, "new"), &names(&job, "old")), (&wanted, &wanted));

    job.run("convert in --to parquet -o mine").fails(2, "notes.txt would be lost");
    job.run("convert odd/steps.parquet --to parquet -o odd").fails(2, "is an input");
    job.run("convert in --to parquet -o -").fails(2, "-o FOLDER");
    assert_eq!(names(&job, ""), ["in", "mine", "new", "odd", "old"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    for form in ["chrome", "perfetto", "pprof"] {
        job().run(&format!("convert in --to {form} -o /dev/full")).fails(1, "cannot write the output");
    }
}
