//! Builds the shared libraries of the probe and the collector under `OUT_DIR`, from where they are embedded.
//!
//! They run inside the job, so they are optimised in every profile. The probe's Rust has no dependencies from outside,
//! which lets `rustc` be called directly. On a system that they are not made for, the files are empty.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const WRAPPERS: [&str; 6] = ["next.c", "start.c", "python.c", "heap.c", "copies.c", "maps.c"];

fn main() -> io::Result<()> {
    let setting = |name| env::var(name).unwrap_or_default();
    let (crates, out) = (PathBuf::from(setting("CARGO_MANIFEST_DIR")).join(".."), PathBuf::from(setting("OUT_DIR")));
    for input in ["activity", "channel", "collector", "cpython/src", "probe", "../Cargo.toml"] {
        println!("cargo::rerun-if-changed={}", crates.join(input).display());
    }
    let [probe, operators, collector, neuron] =
        ["probe.so", "operators.so", "collector.so", "neuron.so"].map(|name| out.join(name));
    let target = setting("TARGET");
    if !matches!(target.as_str(), "x86_64-unknown-linux-gnu" | "aarch64-unknown-linux-gnu") {
        return [probe, operators, collector, neuron].iter().try_for_each(|library| fs::write(library, ""));
    }

    // The cargo that runs this script has its own target folder locked. Its lints and flags are not for this library.
    run(Command::new(setting("CARGO"))
        .args(["build", "--package=steplens-collector", "--profile=collector", "--target", &target, "--target-dir"])
        .arg(out.join("cargo"))
        .env("CARGO_BUILD_BUILD_DIR", out.join("cargo"))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS"))?;
    fs::copy(out.join("cargo").join(&target).join("collector/libsteplens_collector.so"), collector)?;

    let rustc = |name: &str, root: &str, flags: &[&str]| {
        run(Command::new(setting("RUSTC"))
            .args(["--edition=2024", "-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1", "--cap-lints=allow"])
            .args(["--target", &target, "--crate-name", name])
            .args(flags)
            .args([Path::new("-L"), &out, Path::new("--out-dir"), &out, &crates.join(root)]))
    };
    rustc("steplens_cpython", "cpython/src/lib.rs", &["--crate-type=rlib"])?;
    let flags = ["--crate-type=rlib", "--extern=steplens_cpython", r#"--cfg=feature="preloaded""#];
    rustc("steplens_probe", "probe/src/lib.rs", &flags)?;
    rustc("preloaded", "probe/preloaded.rs", &["--crate-type=staticlib", "--extern=steplens_probe", "-Clto"])?;

    let source = |name: &str| crates.join("probe/c").join(name);
    link(&probe, WRAPPERS.map(source).into_iter().chain([out.join("libpreloaded.a")]))?;
    link(&neuron, [crates.join("collector/c/neuron.c")])?;
    link(&operators, [source("operators.c")])
}

fn link(library: &Path, inputs: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
    let compiler = cc::Build::new().opt_level(2).debug(false).pic(true).try_get_compiler().map_err(io::Error::other)?;
    run(compiler
        .to_command()
        // The compiler must not know what `malloc` and `memcpy` are, or it would make our wrappers call themselves.
        .args(["-shared", "-std=gnu11", "-fno-builtin", "-U_FORTIFY_SOURCE", "-U_FILE_OFFSET_BITS"])
        .args(["-fvisibility=hidden", "-fno-plt", "-fexceptions", "-fno-lto"])
        .args(inputs)
        .arg("-Wl,--gc-sections,--exclude-libs,ALL,-Bsymbolic-functions,-z,now,-z,defs,--as-needed,--strip-debug")
        .args(["-ldl", "-lpthread", "-o"])
        .arg(library))
}

fn run(command: &mut Command) -> io::Result<()> {
    let status = command.stdout(io::stderr()).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?} failed: {status}"))) }
}
