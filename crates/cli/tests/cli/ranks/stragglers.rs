use serde_json::json;

use super::job::*;

fn named(job: &Job) -> Vec<i64> {
    let rows = job.folder().show("rank-waits", "rank straggler");
    rows.as_array().unwrap().iter().filter(|row| row[1] == true).map(|row| row[0].as_i64().unwrap()).collect()
}

#[test]
fn a_rank_that_is_always_late_is_named() {
    for ranks in [2, 4, 16] {
        let slow = |rank, step| 1000 + noise(1, rank, step, 60) + if rank == 1 { 300 } else { 0 };
        assert_eq!(named(&Job::data_parallel(ranks, 10, slow)), [1]);
        assert_eq!(named(&Job::data_parallel(ranks, 10, slow).without_steps()), [1]);
    }
}

#[test]
fn noise_and_turns_name_no_one() {
    for seed in 0..12 {
        let job = Job::data_parallel(2 + seed as usize % 4, 10, |rank, step| 1000 + noise(seed, rank, step, 800));
        assert_eq!(named(&job), [0; 0], "{seed}");
    }
    assert_eq!(named(&Job::data_parallel(4, 12, |rank, step| if rank == step % 4 { 3000 } else { 1000 })), [0; 0]);
    assert_eq!(named(&Job::data_parallel(4, 12, |rank, _| 1000 + 10 * rank)), [0; 0]);
}

#[test]
fn a_stall_is_no_straggler_and_hides_none() {
    let stall = |rank, step| if (rank, step) == (0, 4) { 90_000 } else { 1000 };
    assert_eq!(named(&Job::data_parallel(4, 10, stall)), [0; 0]);
    assert_eq!(named(&Job::data_parallel(4, 10, stall).without_steps()), [0; 0]);
    assert_eq!(named(&Job::data_parallel(4, 10, |rank, step| stall(rank, step) + 400 * i64::from(rank == 3))), [3]);
}

#[test]
fn one_step_takes_strong_evidence() {
    assert_eq!(named(&Job::data_parallel(4, 1, |rank, _| if rank == 3 { 1200 } else { 1000 })), [0; 0]);
    let mut job = Job::data_parallel(4, 1, |rank, _| if rank == 3 { 3000 } else { 1000 });
    assert_eq!(named(&job), [3]);

    // The same wait, because a profiler began late.
    job = Job::new(2);
    job.ranks[1].now = 2000;
    (0..2).for_each(|rank| job.compute(rank, "gemm", 1000));
    job.all_reduce(&[0, 1], 100);
    job.end_step();
    let marker = job.ranks[1].events.last_mut().unwrap();
    (marker["ts"], marker["dur"]) = (json!(2000), json!(1100));
    assert_eq!(named(&job), [0; 0]);
}

/// Two replicas of a pipeline of two stages, with an all-reduce within each stage and one over all ranks.
fn pipelines(slow: Option<usize>) -> Job {
    let mut job = Job::new(4);
    let time = |rank: usize| if Some(rank) == slow { 1600 } else { 1000 };
    for _ in 0..8 {
        for (first, second) in [(0, 1), (2, 3)] {
            job.compute(first, "embed", time(first));
            job.compute(second, "prepare", 10);
            job.send(first, second);
            job.compute(second, "loss", time(second));
            job.send(second, first);
            job.compute(first, "embed", 1000);
            job.compute(second, "prepare", 10);
        }
        job.all_reduce(&[0, 2], 100);
        job.all_reduce(&[1, 3], 100);
        (0..4).for_each(|rank| job.compute(rank, "norm", 10));
        job.all_reduce(&[0, 1, 2, 3], 100);
        job.end_step();
    }
    job
}

#[test]
fn a_bubble_is_no_straggler() {
    assert_eq!(named(&pipelines(None)), [0; 0]);
    let mut one_pipeline = pipelines(None);
    one_pipeline.ranks[2..].iter_mut().for_each(|rank| rank.events.clear());
    assert_eq!(named(&one_pipeline), [0; 0]);
}

#[test]
fn in_a_pipeline_the_slow_rank_is_named_rather_than_its_neighbour() {
    assert_eq!(named(&pipelines(Some(3))), [3]);
    assert_eq!(named(&pipelines(Some(2))), [2]);
}
