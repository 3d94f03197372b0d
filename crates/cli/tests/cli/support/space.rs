//! Writes XSpace files. Times are microseconds.

#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    /// Like a real serializer, leaves out a zero.
    pub fn number(self, field: u64, value: i64) -> Self {
        if value == 0 { self } else { self.always(field, value) }
    }

    /// As an entry of a list, which may be zero.
    pub fn always(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value as u64)
    }

    pub fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut this = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        this.0.extend(bytes.as_ref());
        this
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub fn message() -> Message {
    Message::default()
}

#[derive(Clone, Debug)]
pub enum Stat {
    Int(i64),
    Text(&'static str),
    /// Text that is stored among the stat names.
    Ref(&'static str),
    Bytes(Vec<u8>),
}

type Stats = Vec<(&'static str, Stat)>;

#[derive(Clone, Debug, Default)]
pub struct Event {
    name: String,
    short_name: String,
    start_ps: i64,
    duration_ps: i64,
    stats: Stats,
    shared: Stats,
}

pub fn event(name: &str, start: i64, duration: i64) -> Event {
    Event { name: name.to_owned(), ..Event::default() }.in_picoseconds(start * 1_000_000, duration * 1_000_000)
}

pub fn kernel(name: &str, start: i64, duration: i64) -> Event {
    event(name, start, duration).stat("kernel_details", Stat::Text("grid:1,1,1"))
}

impl Event {
    pub fn in_picoseconds(self, start_ps: i64, duration_ps: i64) -> Self {
        Self { start_ps, duration_ps, ..self }
    }

    pub fn stat(mut self, name: &'static str, value: Stat) -> Self {
        self.stats.push((name, value));
        self
    }

    pub fn int(self, name: &'static str, value: i64) -> Self {
        self.stat(name, Stat::Int(value))
    }

    /// A stat on the event's metadata.
    pub fn shared(mut self, name: &'static str, value: Stat) -> Self {
        self.shared.push((name, value));
        self
    }

    /// Gives the event's metadata a short name beside its full one.
    pub fn shown_as(self, name: &str) -> Self {
        Self { short_name: name.to_owned(), ..self }
    }

    pub fn produces(self, kind: i64, id: i64) -> Self {
        self.int("_pt", kind).int("_p", id)
    }

    pub fn consumes(self, kind: i64, id: i64) -> Self {
        self.int("_ct", kind).int("_c", id)
    }
}

#[derive(Default)]
pub struct Plane {
    body: Message,
    events: Vec<(String, Message)>,
    stat_names: Vec<&'static str>,
    stats: Vec<Message>,
    pub timestamp_ns: i64,
}

pub fn plane(name: &str) -> Plane {
    Plane { body: message().bytes(2, name), ..Plane::default() }
}

impl Plane {
    /// Ids begin past one byte's range and leave gaps, as a reader must not assume otherwise.
    fn stat_id(&mut self, name: &'static str) -> i64 {
        let position = self.stat_names.iter().position(|&other| other == name).unwrap_or_else(|| {
            self.stat_names.push(name);
            self.stat_names.len() - 1
        });
        position as i64 * 40 + 1
    }

    fn encode(&mut self, (name, value): &(&'static str, Stat)) -> Message {
        let stat = message().number(1, self.stat_id(name));
        match value {
            Stat::Int(number) => stat.varint(4 << 3).varint(*number as u64),
            Stat::Text(text) => stat.bytes(5, text),
            Stat::Bytes(bytes) => stat.bytes(6, bytes),
            Stat::Ref(text) => stat.number(7, self.stat_id(text)),
        }
    }

    fn event_id(&mut self, event: &Event) -> i64 {
        let position = self.events.iter().position(|(name, _)| *name == event.name).unwrap_or_else(|| {
            let named = if event.short_name.is_empty() { message() } else { message().bytes(4, &event.short_name) };
            let shared = event.shared.iter().fold(named, |fields, stat| fields.bytes(5, self.encode(stat)));
            self.events.push((event.name.clone(), shared));
            self.events.len() - 1
        });
        position as i64 + 1
    }

    pub fn stat(mut self, name: &'static str, value: Stat) -> Self {
        let stat = self.encode(&(name, value));
        self.stats.push(stat);
        self
    }

    /// Metadata that no event uses.
    pub fn describe(mut self, event: Event) -> Self {
        self.event_id(&event);
        self
    }

    pub fn line(mut self, id: i64, name: &str, events: impl IntoIterator<Item = Event>) -> Self {
        let mut line = message().number(1, id).bytes(2, name).number(3, self.timestamp_ns);
        for event in events {
            let head =
                message().number(1, self.event_id(&event)).number(2, event.start_ps).number(3, event.duration_ps);
            line = line.bytes(4, event.stats.iter().fold(head, |encoded, stat| encoded.bytes(4, self.encode(stat))));
        }
        self.body = self.body.bytes(3, line);
        self
    }

    fn finish(self) -> Message {
        let mut plane = self.body;
        for ((name, rest), id) in self.events.iter().zip(1..) {
            let metadata = [&message().number(1, id).bytes(2, name).0[..], &rest.0].concat();
            plane = plane.bytes(4, message().number(1, id).bytes(2, metadata));
        }
        for (name, id) in self.stat_names.iter().zip((1..).step_by(40)) {
            plane = plane.bytes(5, message().number(1, id).bytes(2, message().number(1, id).bytes(2, name)));
        }
        self.stats.iter().fold(plane, |plane, stat| plane.bytes(6, stat))
    }
}

pub fn space(planes: impl IntoIterator<Item = Plane>) -> Message {
    planes.into_iter().fold(message(), |space, plane| space.bytes(1, plane.finish()))
}

/// The plane that dates a capture.
pub fn environment(epoch_seconds: i64) -> Plane {
    plane("Task Environment").stat("profile_start_time", Stat::Int(epoch_seconds * 1_000_000_000))
}
