//! A stream's records as spark-rapids' converter prints them: an object for each frame, with the fields that are
//! stored. Our own additions to the format are left out.

use std::io::{self, Write};

use steplens_activity::{
    Api, Device, Dropped, FIRST_OWN_SLOT, Fields, Frame, Kernel, Marker, MarkerData, Memcpy, Memset, Name, ObjectId,
    Overhead, Record, Table, Value,
};
use steplens_formats::rapids::{ConvertError, Tally};

use super::{Streams, drain, push_number};

/// Writes the frames of all streams, one stream after another.
pub fn of_streams(streams: &mut Streams<'_>, out: &mut dyn Write) -> Result<(), ConvertError> {
    let mut printer = Printer { text: Vec::new(), out, depth: 0, is_first: true };
    streams.each(|stream, _| stream.frames(&mut |frame, tally| printer.frame(frame, tally)))?;
    Ok(printer.out.write_all(&printer.text)?)
}

struct Printer<'a> {
    text: Vec<u8>,
    out: &'a mut dyn Write,
    depth: usize,
    /// Whether the open object or list is still empty.
    is_first: bool,
}

impl Printer<'_> {
    fn frame(&mut self, frame: &Frame<'_>, tally: &mut Tally) -> io::Result<()> {
        self.open(b'{');
        self.list::<Api>(frame, tally)?;
        self.list::<Device>(frame, tally)?;
        self.list::<Dropped>(frame, tally)?;
        self.list::<Kernel>(frame, tally)?;
        self.list::<Marker>(frame, tally)?;
        self.list::<MarkerData>(frame, tally)?;
        self.list::<Memcpy>(frame, tally)?;
        self.list::<Memset>(frame, tally)?;
        self.list::<Overhead>(frame, tally)?;
        tally.each(frame, |_: Name, _| {});
        self.close(b'}');
        self.text.push(b'\n');
        drain(&mut self.text, self.out)
    }

    fn list<'a, R: Record<'a>>(&mut self, frame: &Frame<'a>, tally: &mut Tally) -> io::Result<()> {
        let mut written = Ok(());
        if frame.lists::<R>() {
            self.key(R::LIST);
            self.open(b'[');
            tally.each(frame, |_: R, table| {
                if written.is_ok() {
                    self.next_line();
                    self.object::<R>(table);
                    written = drain(&mut self.text, self.out);
                }
            });
            self.close(b']');
        }
        written
    }

    fn object<'a, T: Fields<'a>>(&mut self, table: &Table<'a>) {
        self.open(b'{');
        // The table has been read once already, so this cannot fail.
        let _ = T::stored(table, &mut |slot, name, value| {
            if slot < FIRST_OWN_SLOT {
                self.key(name);
                self.value(value);
            }
        });
        self.close(b'}');
    }

    fn value(&mut self, value: Value<'_>) {
        match value {
            Value::Unsigned(number) => push_number(&mut self.text, number),
            Value::Signed(number) => push_number(&mut self.text, number),
            Value::Text(bytes) => self.string(bytes),
            Value::Choice(byte, names) if let Some(name) = names.get(usize::from(byte)) => self.string(name.as_bytes()),
            Value::Flags(mask, names) if mask != 0 && usize::from(mask) >> names.len() == 0 => {
                let set = names.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1).map(|(_, &name)| name);
                self.string(set.collect::<Vec<_>>().join(" ").as_bytes());
            }
            Value::Choice(byte, _) | Value::Flags(byte, _) => push_number(&mut self.text, byte),
            Value::Object(table) => self.object::<ObjectId>(&table),
        }
    }

    fn string(&mut self, bytes: &[u8]) {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        self.text.push(b'"');
        if bytes.iter().fold(true, |all, &byte| all & is_plain(byte)) {
            self.text.extend_from_slice(bytes);
        } else {
            for unit in String::from_utf8_lossy(bytes).encode_utf16() {
                let short = b"\"\\\n\t\r\x08\x0c".iter().position(|&byte| u16::from(byte) == unit);
                match (short, u8::try_from(unit)) {
                    (Some(position), _) => self.text.extend([b'\\', b"\"\\ntrbf"[position]]),
                    (_, Ok(byte)) if is_plain(byte) => self.text.push(byte),
                    _ => self.text.extend(format!("\\u{unit:04X}").bytes()),
                }
            }
        }
        self.text.push(b'"');
    }

    #[inline]
    fn key(&mut self, name: &str) {
        self.next_line();
        self.text.push(b'"');
        self.text.extend_from_slice(name.as_bytes());
        self.text.extend_from_slice(b"\": ");
    }

    #[inline]
    fn next_line(&mut self) {
        let line = &b",\n        "[..2 + 2 * self.depth];
        self.text.extend_from_slice(&line[usize::from(std::mem::take(&mut self.is_first))..]);
    }

    fn open(&mut self, bracket: u8) {
        self.text.push(bracket);
        (self.depth, self.is_first) = (self.depth + 1, true);
    }

    fn close(&mut self, bracket: u8) {
        (self.depth, self.is_first) = (self.depth - 1, true);
        self.next_line();
        self.text.push(bracket);
    }
}
