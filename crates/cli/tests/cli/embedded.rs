//! The source text inside a profile, in the viewer and in the exported page.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::viewer::Viewer;

/// A profile with one line in each file, the first the hottest. A file may lack its text.
fn profile(files: &[(&str, Option<&str>)]) -> String {
    let file = |(&(path, text), percent): (&(&str, Option<&str>), u32)| {
        (path.to_owned(), json!({"lines": [{"lineno": 1, "line": text, "n_cpu_percent_python": percent}]}))
    };
    let files: Value = files.iter().zip((1..10).rev()).map(file).collect();
    json!({"alloc_samples": 0, "elapsed_time_sec": 1, "files": files}).to_string()
}

fn exported(folder: &Folder, flags: &str) -> Value {
    assert_eq!(folder.run(&format!("convert trace --to html -o page.html {flags}")).status, 0);
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    let snapshot = page.split_once(r#"id="snapshot">"#).unwrap().1.split_once("</script>").unwrap().0;
    serde_json::from_str::<Value>(snapshot).unwrap()["sources"].take()
}

#[test]
fn each_run_gives_its_own_text_rather_than_the_edited_file() {
    let folder = Folder::new()
        .with("one/trace", profile(&[("/job/a.py", Some("first"))]))
        .with("two/trace", profile(&[("/job/a.py", Some("second")), ("/x/c.py", Some("x")), ("/y/c.py", Some("y"))]))
        .with("code/a.py", "edited")
        .with("code/b.py", "on disk");
    let viewer = Viewer::start(folder, "one two --source code");
    let text = |query: &str| {
        let reply = viewer.api(&format!("source?{query}"));
        json!([reply["text"], reply["embedded"]])
    };
    assert_eq!(text("run=one&file=/job/a.py"), json!(["first\n", true]));
    assert_eq!(text("run=two&file=a.py"), json!(["second\n", true]));
    assert_eq!(text("run=two&file=c.py"), json!([null, false]));
    assert_eq!(text("run=two&file=/job/b.py"), json!(["on disk", false]));
}

#[test]
fn a_path_in_a_profile_is_never_opened() {
    let folder = Folder::new().with("private.py", "not for the viewer");
    let path = folder.path("private.py").display().to_string();
    let folder = folder.with("trace", profile(&[(&path, None), ("private.py", None), ("a.py", Some("</script>"))]));
    assert_eq!(exported(&folder, ""), json!({"a.py": "</script>\n"}));
    let viewer = Viewer::start(folder, "trace");
    for file in [&path, "private.py"] {
        assert_eq!(viewer.api(&format!("source?file={file}"))["text"], Value::Null);
    }
}

#[test]
fn a_small_page_keeps_the_hottest_files_that_fit() {
    let (large, huge) = ("#".repeat(600_000), "<".repeat(300_000));
    let files = [("huge.py", &huge[..]), ("hot.py", &large), ("cold.py", &large), ("small.py", "pass")];
    let folder = Folder::of(profile(&files.map(|(path, text)| (path, Some(text)))));
    let names = |sources: Value| sources.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(names(exported(&folder, "--max-mb 4")), ["hot.py", "small.py"]);
}
