//! What a process is called, and what it is to its job.

use steplens_model::code::file_name;
use steplens_recording::Role;

/// The variables in which launchers give the rank and the number of ranks, the innermost launcher first.
const LAUNCHERS: [(&str, &str); 5] = [
    ("RANK", "WORLD_SIZE"),
    ("JAX_PROCESS_ID", "JAX_NUM_PROCESSES"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

/// A process's place in a distributed job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub rank: Option<u32>,
    pub world_size: Option<u32>,
    /// A launcher may itself have been given a rank, that of its machine, but not this.
    local_rank: Option<u32>,
}

impl Standing {
    pub fn in_environment(variables: &[String]) -> Self {
        let number =
            |name| variables.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')?.parse().ok());
        let found = LAUNCHERS.iter().find_map(|&(rank, size)| Some((number(rank)?, number(size))));
        let (rank, world_size) = found.unzip();
        Self { rank, world_size: world_size.flatten(), local_rank: rank.and(number("LOCAL_RANK")) }
    }

    /// The role of a Python process here, whose nearest Python ancestor is at `parent`.
    pub fn role_under(self, parent: Option<Self>) -> Role {
        match parent {
            Some(parent) if parent == self || self.rank.is_none() => Role::Child,
            _ => Role::Main,
        }
    }
}

/// The script or module in a Python command line, else the program.
pub fn program_name(command: &[String]) -> &str {
    let mut words = command.iter().map(String::as_str);
    let program = file_name(words.next().unwrap_or_default());
    if !program.starts_with("python") {
        return words.find(|word| word.ends_with(".py")).map_or(program, file_name);
    }
    while let Some(word) = words.next() {
        match word {
            "-c" => {
                let imported = words.next().and_then(|code| code.strip_prefix("from ")?.split(' ').next());
                return imported.unwrap_or(program);
            }
            "-W" | "-X" => drop(words.next()),
            _ if word.starts_with("-m") && word.len() > 2 => return &word[2..],
            _ if word.starts_with('-') => {}
            _ => return file_name(word),
        }
    }
    program
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split('|').map(str::to_owned).collect()
    }

    #[test]
    fn programs_are_named_after_their_script() {
        for (command, name) in [
            ("/e/bin/python3|-u|-X|dev|src/train.py|a.py", "train.py"),
            ("python|-m|pkg.train|x", "pkg.train"),
            ("python|-c|from multiprocessing.spawn import spawn_main; spawn_main()", "multiprocessing.spawn"),
            ("python|-c|print(1)", "python"),
            ("torchrun|--nproc-per-node|2|train.py", "train.py"),
            ("/bin/sh|run", "sh"),
        ] {
            assert_eq!(program_name(&words(command)), name);
        }
    }

    #[test]
    fn a_rank_differs_from_a_launcher_with_the_same_number() {
        let launcher = Standing::in_environment(&words("SLURM_PROCID=0|SLURM_NTASKS=2|RANK_FILE=x"));
        let rank = Standing::in_environment(&words("SLURM_PROCID=0|RANK=0|LOCAL_RANK=0|WORLD_SIZE=16"));
        assert_eq!((rank.rank, rank.world_size), (Some(0), Some(16)));
        assert_eq!([rank.role_under(Some(launcher)), rank.role_under(Some(rank))], [Role::Main, Role::Child]);
    }
}
