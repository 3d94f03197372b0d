//! What a stream tells besides its spans: its devices, and the names of threads and categories.

use std::collections::BTreeMap;

use foldhash::HashMap;
use steplens_activity::{Device, Name, NameKind};
use steplens_model::Datum;

use super::naming::Place;
use crate::text::shortened;

/// A name is cut to this many bytes.
const LONGEST_NAME: usize = 1024;

/// A device, as the model has it.
#[derive(Clone, Debug, Default)]
pub struct DeviceFacts {
    /// The product.
    pub model: Option<String>,
    /// Under the names that XSpace has for the same. What is 0 in the record is unknown, and left out.
    pub properties: Vec<(String, Datum<'static>)>,
}

/// The devices and names of a stream.
#[derive(Debug, Default)]
pub struct Facts {
    /// By id.
    pub devices: BTreeMap<u32, DeviceFacts>,
    threads: HashMap<u32, String>,
    /// The domain and the name, by id.
    categories: HashMap<u32, HashMap<String, String>>,
}

fn short(bytes: Option<&[u8]>) -> String {
    shortened(bytes.unwrap_or_default(), LONGEST_NAME).into_owned()
}

impl Facts {
    pub(super) fn add_device(&mut self, device: &Device<'_>) {
        let numbers = [
            ("core_count", device.num_multiprocessors.into()),
            ("clock_rate", device.core_clock_rate.into()),
            ("memory_size", device.global_memory_size.into()),
            ("memory_bandwidth", i128::from(device.global_memory_bandwidth) * 1000),
            ("l2_cache_size", device.l2_cache_size.into()),
            ("compute_cap_major", device.compute_capability_major.into()),
        ];
        let minor = (device.compute_capability_major > 0)
            .then_some(("compute_cap_minor", device.compute_capability_minor.into()));
        let known = numbers.into_iter().filter(|&(_, value)| value != 0).chain(minor);
        let properties = known.map(|(name, value)| (name.to_owned(), Datum::Integer(value))).collect();
        let model = Some(short(device.name)).filter(|name| !name.is_empty());
        self.devices.insert(device.id, DeviceFacts { model, properties });
    }

    pub(super) fn add_name(&mut self, name: &Name<'_>) {
        match name.kind {
            NameKind::THREAD => self.threads.insert(name.id, short(name.name)),
            NameKind::CATEGORY => {
                self.categories.entry(name.id).or_default().insert(short(name.domain), short(name.name))
            }
            _ => None,
        };
    }

    pub(crate) fn name_thread(&mut self, tid: u32, name: String) {
        self.threads.insert(tid, name);
    }

    /// Takes what a later part of the stream tells.
    pub(super) fn add(&mut self, later: Self) {
        self.devices.extend(later.devices);
        self.threads.extend(later.threads);
        for (id, names) in later.categories {
            self.categories.entry(id).or_default().extend(names);
        }
    }

    /// The name that the program gave a thread.
    pub fn thread_name(&self, place: Place) -> Option<&str> {
        let Place::Thread { tid, .. } = place else { return None };
        self.threads.get(&tid).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub(super) fn category_name(&self, domain: &str, id: u32) -> Option<&str> {
        self.categories.get(&id)?.get(domain).map(String::as_str)
    }
}
