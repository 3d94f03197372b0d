//! Where libcupti may be.

use std::env;
use std::path::{Path, PathBuf};

/// The first driver that runs CUDA 13.
const DRIVER_OF_13: u32 = 580;

/// The paths to try, in order. One that the user chose is the only one.
pub fn candidates(chosen: Option<&Path>) -> Vec<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(path) = chosen.map(Path::to_owned).or_else(|| variable("STEPLENS_CUPTI")) {
        return vec![path];
    }
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let toolkits: Vec<_> = toolkits.chain(["/usr/local/cuda".into()]).collect();
    let mut paths = search(&String::from_utf8_lossy(&maps), &toolkits);
    paths.retain(|path| path.is_relative() || path.exists());
    paths
}

fn search(maps: &str, toolkits: &[PathBuf]) -> Vec<PathBuf> {
    let mut mapped: Vec<&str> = maps.lines().filter_map(|line| line.get(line.find('/')?..)).collect();
    mapped.dedup();
    let named = |prefix: &'static str| {
        mapped.iter().filter_map(move |path| Some((*path, path.rsplit('/').next()?.strip_prefix(prefix)?)))
    };
    // Two copies in one process conflict. Wheels that bundle one put a hash into its name.
    if let Some((path, _)) = named("libcupti").find(|(_, rest)| rest.contains(".so")) {
        return vec![path.into()];
    }
    let major = |prefix| named(prefix).find_map(|(_, version)| version.split('.').next()?.parse::<u32>().ok());
    let is_old_driver = major("libcuda.so.").is_some_and(|driver| driver < DRIVER_OF_13);
    let wants_12 = major("libcudart.so.").map_or(is_old_driver, |runtime| runtime < 13);

    let mut packages: Vec<&str> =
        mapped.iter().filter_map(|path| Some(&path[..path.find("-packages/")? + 9])).collect();
    packages.sort_unstable();
    packages.dedup();
    let mut paths = Vec::new();
    for major in if wants_12 { [12, 13] } else { [13, 12] } {
        let name = format!("libcupti.so.{major}");
        let wheel = if major == 12 { "nvidia/cuda_cupti/lib" } else { "nvidia/cu13/lib" };
        paths.extend(packages.iter().map(|folder| Path::new(folder).join(wheel).join(&name)));
        for toolkit in toolkits {
            paths.extend(["lib64", "extras/CUPTI/lib64", "lib"].map(|folder| toolkit.join(folder).join(&name)));
        }
        paths.push(name.into());
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(files: &[&str]) -> PathBuf {
        let maps: String = files.iter().map(|file| format!("7f00-7f01 r-xp 0 08:01 12   {file}\n")).collect();
        search(&maps, &["/cuda".into()]).remove(0)
    }

    #[test]
    fn a_mapped_copy_wins_and_then_the_release_that_the_program_uses() {
        let (torch, bundled) = ("/my env/site-packages/torch/lib/libc10.so", "/lib/libcupti-1a2b.so.12");
        assert_eq!(first(&[torch, bundled]), Path::new(bundled));
        assert_eq!(first(&[torch]), Path::new("/my env/site-packages/nvidia/cu13/lib/libcupti.so.13"));
        let twelve = Path::new("/my env/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12");
        assert_eq!(first(&[torch, "/lib/libcuda.so.590.1", "/lib/libcudart.so.12.9.79"]), twelve);
        assert_eq!(first(&["/lib/libcuda.so.550.54.15"]), Path::new("/cuda/lib64/libcupti.so.12"));
        assert_eq!(first(&["/lib/libcuda.so.580.65", "[heap]"]), Path::new("/cuda/lib64/libcupti.so.13"));
    }
}
