//! How the binary behaves in a shell.

use std::io::Read;
use std::process::Stdio;

use unicode_width::UnicodeWidthStr;

use crate::support::events::*;
use crate::support::{Folder, Outcome, outcome};

fn long_names() -> Folder {
    let template = "void at::native::(anonymous namespace)::vectorized_elementwise_kernel<4, at::native::GeluFunctor<c10::BFloat16>, std::array<char*, 2ul> >(int, char*)";
    let many = (0..30).map(|index| kernel(&format!("{}{index}", "注意力".repeat(40)), 1000 + index, 1));
    Folder::of(trace([step(0, 0, 2000), op("aten::gelu", 0, 5), kernel(template, 10, 500)].into_iter().chain(many)))
}

#[test]
fn text_fits_any_width() {
    let folder = long_names();
    for width in [30, 47, 80, 200] {
        for line in [
            "report .",
            "tables",
            "show inputs .",
            "show devices .",
            "show steps .",
            "show kernels .",
            "show ops .",
            "show events .",
        ] {
            let text = outcome(folder.command(line).env("COLUMNS", width.to_string())).stdout;
            assert!(!text.is_empty() && text.lines().all(|line| line.width() <= width), "{line} in {width}:\n{text}");
        }
    }
}

#[test]
fn text_shortens_names_and_says_how_many_rows_there_are() {
    let text = outcome(long_names().command("show kernels .").env("COLUMNS", "80")).stdout;
    assert!(text.contains("\nvectorized_elementwise_kernel<GeluFunctor…> "), "{text}");
    assert!(text.contains("25 of 31 rows"), "{text}");
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let folder = long_names();
    let has_colour = |variables: &[(&str, &str)]| {
        outcome(folder.command("report .").envs(variables.iter().copied())).stdout.contains('\u{1b}')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let folder = Folder::of(trace((0..30_000).map(|index| kernel(&format!("kernel {}", index * 7919), index, 1))));
    for format in ["text --limit 30000", "json", "csv", "parquet"] {
        let mut child = folder
            .command(&format!("show events . --format {format}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let outcome = Outcome::from(child.wait_with_output().unwrap());
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{format}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    long_names().run("show events . --format csv -o /dev/full").fails(1, "cannot write the output");
}

#[test]
fn usage_errors_exit_with_2_and_say_what_would_do() {
    let folder = long_names();
    folder.run("report").fails(2, "PATH");
    folder.run("show kernel .").fails(2, "kernels");
    folder.run("show ops . --set frames=true").fails(2, "it has: python");
    folder.run("show ops . --set python=yes").fails(2, "`true` or `false`");
}

#[test]
fn help_has_examples_and_completions_know_the_tables() {
    let folder = Folder::new();
    for command in ["", "report", "view", "convert", "show", "tables", "completions"] {
        assert!(folder.run(&format!("{command} --help")).stdout.contains("Examples:"), "{command}");
    }
    for shell in ["bash", "zsh"] {
        assert!(folder.run(&format!("completions {shell}")).stdout.contains("hlo-ops"), "{shell}");
    }
}
