//! Builds the web app under `OUT_DIR`, from where it is embedded. Nothing is written into the source tree.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// What the bundle is made from, within `web/`.
const INPUTS: [&str; 7] =
    ["src", "index.html", "package.json", "package-lock.json", ".npmrc", "tsconfig.json", "vite.config.ts"];

fn main() -> io::Result<()> {
    let web = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("../../web");
    let work = Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("web");
    let (source, dist) = (work.join("src"), work.join("dist"));
    if source.exists() {
        fs::remove_dir_all(source)?;
    }
    for input in INPUTS.into_iter().filter(|input| web.join(input).exists()) {
        println!("cargo::rerun-if-changed={}", web.join(input).display());
        copy(&web.join(input), &work.join(input))?;
    }

    if Command::new("npm").arg("--version").output().is_err() {
        println!("cargo::warning=Node.js was not found, so this build has no viewer; install it and build again");
        println!("cargo::rerun-if-changed={}", work.join("build again").display());
        fs::create_dir_all(&dist)?;
        return ["index.html", "app.js", "app.css"].into_iter().try_for_each(|name| fs::write(dist.join(name), ""));
    }
    let (lock, installed) = (fs::read(work.join("package-lock.json"))?, work.join("node_modules/.installed"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&work, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::write(installed, lock)?;
    }
    npm(&work, &["run", "build"])
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let status = Command::new("npm").args(arguments).current_dir(folder).stdout(io::stderr()).status()?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("`npm {}` failed: {status}", arguments.join(" "))))
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))));
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to).map(drop)
}
