//! Turns NVML's readings into records. A thread of its own takes them, since a driver can keep a caller for seconds.

use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::nvml::{self, Job, News};
use crate::clock::Clock;
use crate::journal::Journal;
use crate::sampler::Sampler;

const BACKLOG: usize = 256;

pub struct Gpus {
    job: Arc<Mutex<Job>>,
    news: Receiver<News>,
}

impl Gpus {
    pub fn start(clock: Clock, is_paused: bool) -> Option<Self> {
        let (job, (sender, news)) = (Arc::new(Mutex::new(Job { is_paused, pids: Vec::new() })), sync_channel(BACKLOG));
        let watched = Arc::downgrade(&job);
        let look = move || Some(lock(&*watched.upgrade()?).clone());
        let thread = std::thread::Builder::new().name("nvml".into());
        thread.spawn(move || nvml::watch(clock, look, |news| drop(sender.send(news)))).ok()?;
        Some(Self { job, news })
    }

    pub fn set_paused(&self, is_paused: bool) {
        lock(&self.job).is_paused = is_paused;
    }

    /// Tells whether more may come.
    pub fn drain(&mut self, journal: &mut Journal, sampler: &mut Sampler) -> bool {
        lock(&self.job).pids = sampler.pids().collect();
        loop {
            match self.news.try_recv() {
                Ok(News::Gpu(gpu)) => journal.batch.gpus.push(gpu),
                Ok(News::Reading(mut reading)) => {
                    reading.users.iter_mut().for_each(|user| user.process = sampler.identify(user.process, journal));
                    journal.batch.gpu_readings.push(reading);
                }
                Ok(News::Note(text)) => journal.note(text),
                Err(error) => return error == TryRecvError::Empty,
            }
        }
    }
}

fn lock(job: &Mutex<Job>) -> MutexGuard<'_, Job> {
    job.lock().unwrap_or_else(PoisonError::into_inner)
}
