//! The stack machine that a pickle is a program for.

use steplens_model::Strings;

use super::operand::{self, Operands};
use super::{Fault, Pickle, Value};
use crate::limits::{FREE_PICKLE_VALUES, MAX_PICKLE_TEXT};

const STOP: u8 = b'.';

/// An honest reader looks at each value about once.
const VISITS_PER_VALUE: usize = 8;

#[derive(Debug)]
pub struct Machine<'a> {
    len: usize,
    rest: Operands<'a>,
    stack: Vec<Value>,
    marks: Vec<usize>,
    memo: Vec<Value>,
    strings: Strings,
    containers: Vec<Vec<Value>>,
    /// The memory in use, in values. Real pickles have fewer than one for each byte.
    values: usize,
}

impl<'a> Machine<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            len: bytes.len(),
            rest: Operands(bytes),
            stack: Vec::new(),
            marks: Vec::new(),
            memo: Vec::new(),
            strings: Strings::default(),
            containers: Vec::new(),
            values: 0,
        }
    }

    /// Whether the bytes are a pickle of a mapping or a list, or the beginning of one.
    pub fn recognises(head: &'a [u8]) -> bool {
        matches!(head, [0x80, 2..=5, ..] | [b'(', b'd' | b'l', ..] | [b'}' | b']', ..])
            && matches!(Self::new(head).run(), Ok(_) | Err((Fault::Cut, _)))
    }

    /// A fault comes with the place of its opcode.
    pub fn run(mut self) -> Result<Pickle, (Fault, usize)> {
        loop {
            let at = self.len - self.rest.0.len();
            match self.rest.take(1).map_err(|fault| (fault, at))?[0] {
                STOP => {
                    let root = self.pop().map_err(|fault| (fault, at))?;
                    let allowance = (self.values.saturating_mul(VISITS_PER_VALUE) + FREE_PICKLE_VALUES).into();
                    return Ok(Pickle { root, strings: self.strings, containers: self.containers, allowance });
                }
                opcode => self.step(opcode).map_err(|fault| (fault, at))?,
            }
        }
    }

    /// The names are those of Python's `pickletools`.
    #[inline]
    fn step(&mut self, opcode: u8) -> Result<(), Fault> {
        let (rest, opaque) = (&mut self.rest, |_| Value::Opaque);
        let value = match opcode {
            // PROTO, FRAME, READONLY_BUFFER
            0x80 => return rest.take(1).map(drop),
            0x95 => return rest.take(8).map(drop),
            0x98 => return Ok(()),
            // MARK, POP, POP_MARK, DUP
            b'(' => return self.grow(1).map(|()| self.marks.push(self.stack.len())),
            b'0' if self.marks.last() == Some(&self.stack.len()) => return self.mark().map(drop),
            b'0' => return self.pop().map(drop),
            b'1' => return self.mark().map(|first| self.stack.truncate(first)),
            b'2' => *self.stack.last().ok_or(Fault::Damaged)?,
            // PUT, BINPUT, LONG_BINPUT, MEMOIZE
            b'p' => return line_index(rest).and_then(|index| self.put(index)),
            b'q' => return rest.number::<1>().and_then(|index| self.put(index)),
            b'r' => return rest.number::<4>().and_then(|index| self.put(index)),
            0x94 => return self.put(self.memo.len()),
            // GET, BINGET, LONG_BINGET
            b'g' => *self.memo.get(line_index(rest)?).ok_or(Fault::Damaged)?,
            b'h' => *self.memo.get(rest.number::<1>()?).ok_or(Fault::Damaged)?,
            b'j' => *self.memo.get(rest.number::<4>()?).ok_or(Fault::Damaged)?,
            // INT, LONG, BININT, BININT1, BININT2, LONG1, LONG4
            b'I' | b'L' => integer(operand::decimal(rest.line()?)),
            b'J' => integer(operand::signed(rest.take(4)?)),
            b'K' => Value::Integer(rest.number::<1>()? as i64),
            b'M' => Value::Integer(rest.number::<2>()? as i64),
            0x8a => integer(operand::signed(rest.counted::<1>()?)),
            0x8b => integer(operand::signed(rest.counted::<4>()?)),
            // STRING, UNICODE, then the binary strings and Unicode texts by the width of their lengths
            b'S' => rest.line().map(operand::quoted).map(|text| self.text(&text))?,
            b'V' => rest.line().map(operand::raw_unicode).map(|text| self.text(text.as_bytes()))?,
            b'U' | 0x8c => rest.counted::<1>().map(|text| self.text(text))?,
            b'T' | b'X' => rest.counted::<4>().map(|text| self.text(text))?,
            0x8d => rest.counted::<8>().map(|text| self.text(text))?,
            // NONE, NEWTRUE, NEWFALSE, NEXT_BUFFER; FLOAT, PERSID; BINFLOAT; bytes; EXT1, EXT2, EXT4; GLOBAL
            b'N' | 0x88 | 0x89 | 0x97 => Value::Opaque,
            b'F' | b'P' => rest.line().map(opaque)?,
            b'G' => rest.take(8).map(opaque)?,
            b'C' => rest.counted::<1>().map(opaque)?,
            b'B' => rest.counted::<4>().map(opaque)?,
            0x8e | 0x96 => rest.counted::<8>().map(opaque)?,
            0x82..=0x84 => rest.take(1 << (opcode - 0x82)).map(opaque)?,
            b'c' => rest.line().and_then(|_| rest.line()).map(opaque)?,
            // EMPTY_LIST, EMPTY_TUPLE, EMPTY_SET; TUPLE1 to TUPLE3; LIST, TUPLE, FROZENSET; EMPTY_DICT, DICT
            b']' | b')' | 0x8f => Value::List(self.container(self.stack.len())?),
            0x85..=0x87 => Value::List(self.container(self.below(usize::from(opcode - 0x84))?)?),
            b'l' | b't' | 0x91 => Value::List(self.mark().and_then(|first| self.container(first))?),
            b'}' => Value::Map(self.container(self.stack.len())?),
            b'd' => Value::Map(self.mark().and_then(|first| self.container(first))?),
            // APPEND, SETITEM, then APPENDS, ADDITEMS, SETITEMS
            b'a' => return self.extend(self.below(1)?, false),
            b's' => return self.extend(self.below(2)?, true),
            b'e' | 0x90 | b'u' => return self.mark().and_then(|first| self.extend(first, opcode == b'u')),
            // BUILD; BINPERSID; REDUCE, NEWOBJ, STACK_GLOBAL; NEWOBJ_EX; OBJ; INST
            b'b' => return self.pop().map(drop),
            b'Q' => self.object(self.below(1)?)?,
            b'R' | 0x81 | 0x93 => self.object(self.below(2)?)?,
            0x92 => self.object(self.below(3)?)?,
            b'o' => self.mark().and_then(|first| self.object(first))?,
            b'i' => rest.line().and_then(|_| rest.line()).and_then(|_| self.mark()).and_then(|at| self.object(at))?,
            _ => return Err(Fault::Damaged),
        };
        self.stack.push(value);
        self.grow(1)
    }

    #[inline]
    fn grow(&mut self, values: usize) -> Result<(), Fault> {
        self.values = self.values.saturating_add(values);
        let is_explained = self.values <= FREE_PICKLE_VALUES + (self.len - self.rest.0.len());
        is_explained.then_some(()).ok_or(Fault::TooLarge)
    }

    fn pop(&mut self) -> Result<Value, Fault> {
        self.stack.pop().ok_or(Fault::Damaged)
    }

    /// Where the top `count` values begin.
    fn below(&self, count: usize) -> Result<usize, Fault> {
        self.stack.len().checked_sub(count).ok_or(Fault::Damaged)
    }

    /// Takes the last mark, and gives where the values after it begin.
    fn mark(&mut self) -> Result<usize, Fault> {
        self.marks.pop().filter(|&first| first <= self.stack.len()).ok_or(Fault::Damaged)
    }

    fn put(&mut self, index: usize) -> Result<(), Fault> {
        if index >= self.memo.len() {
            self.grow((index - self.memo.len()).saturating_add(1))?;
            self.memo.resize(index + 1, Value::Opaque);
        }
        self.memo[index] = *self.stack.last().ok_or(Fault::Damaged)?;
        Ok(())
    }

    fn text(&mut self, bytes: &[u8]) -> Value {
        match bytes.len() {
            ..=MAX_PICKLE_TEXT => Value::Text(self.strings.intern(&String::from_utf8_lossy(bytes))),
            _ => Value::Opaque,
        }
    }

    /// Moves the values from `first` on into a new container.
    fn container(&mut self, first: usize) -> Result<usize, Fault> {
        self.grow(1)?;
        self.containers.push(self.stack.drain(first..).collect());
        Ok(self.containers.len() - 1)
    }

    /// Stands for whatever the values from `first` on would make. An `OrderedDict` is filled after it is made.
    fn object(&mut self, first: usize) -> Result<Value, Fault> {
        self.stack.truncate(first);
        self.container(first).map(Value::Map)
    }

    /// Moves the values from `first` on into the container below them.
    fn extend(&mut self, first: usize, are_pairs: bool) -> Result<(), Fault> {
        let target = *self.stack[..first].last().ok_or(Fault::Damaged)?;
        let items = self.stack.drain(first..);
        if let (Value::List(target), false) | (Value::Map(target), true) = (target, are_pairs) {
            self.containers[target].extend(items);
        }
        Ok(())
    }
}

fn line_index(rest: &mut Operands<'_>) -> Result<usize, Fault> {
    operand::decimal(rest.line()?).and_then(|index| index.try_into().ok()).ok_or(Fault::Damaged)
}

fn integer(integer: Option<i128>) -> Value {
    let fits = |integer: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(integer);
    integer.filter(fits).map_or(Value::Opaque, |integer| Value::Integer(integer as i64))
}
