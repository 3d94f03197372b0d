//! How a struct's fields map to a table's slots. `table!` derives reading, writing and listing
//! from one declaration.

use flatbuffers::{FlatBufferBuilder, UOffsetT, WIPOffset};

use crate::decode::{Malformed, Table};
use crate::encode::FrameEncoder;
use crate::records::ObjectId;

/// A stored field, for those who handle every field alike.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A count, a time or an id.
    Unsigned(u64),
    /// A signed number.
    Signed(i64),
    /// A string's bytes, which nothing obliges to be UTF-8.
    Text(&'a [u8]),
    /// A value of an enum, and the names of the values from 0 that spark-rapids knows.
    Choice(u8, &'static [&'static str]),
    /// A mask, and the names of its bits from the lowest.
    Flags(u8, &'static [&'static str]),
    /// An [`ObjectId`].
    Object(Table<'a>),
}

/// A struct that is stored as a table.
pub trait Fields<'a>: Sized {
    /// Reads every field. One that is not stored has its default.
    fn read(table: &Table<'a>) -> Result<Self, Malformed>;

    /// Gives the slot, name and value of each field that is stored, in slot order.
    fn stored(table: &Table<'a>, visit: &mut impl FnMut(u16, &'static str, Value<'a>)) -> Result<(), Malformed>;

    #[doc(hidden)]
    fn write(&self, encoder: &mut FrameEncoder) -> UOffsetT;
}

/// A kind of record that frames list.
pub trait Record<'a>: Fields<'a> {
    /// The list's slot in a frame.
    const SLOT: u16;
    /// The list's name.
    const LIST: &'static str;
}

/// A type that a field can have.
pub(crate) trait Field<'a>: Copy + PartialEq {
    /// Its bytes in a table.
    const WIDTH: usize;

    fn read(table: &Table<'a>, slot: u16) -> Result<Option<Self>, Malformed>;

    fn value(table: &Table<'a>, slot: u16) -> Result<Option<Value<'a>>, Malformed>;

    /// Writes what the field points to, which has to precede its table.
    #[inline]
    fn write_target(self, _: &mut FrameEncoder) -> UOffsetT {
        0
    }

    fn push(self, builder: &mut FlatBufferBuilder, vtable_offset: u16, target: UOffsetT);
}

macro_rules! numbers {
    ($($number:ty => $variant:ident),*) => {$(
        impl<'a> Field<'a> for $number {
            const WIDTH: usize = size_of::<Self>();

            #[inline]
            fn read(table: &Table<'a>, slot: u16) -> Result<Option<Self>, Malformed> {
                Ok(table.scalar(slot).map(Self::from_le_bytes))
            }

            #[inline]
            fn value(table: &Table<'a>, slot: u16) -> Result<Option<Value<'a>>, Malformed> {
                Ok(Self::read(table, slot)?.map(|number| Value::$variant(number.into())))
            }

            #[inline]
            fn push(self, builder: &mut FlatBufferBuilder, vtable_offset: u16, _: UOffsetT) {
                builder.push_slot_always(vtable_offset, self);
            }
        }
    )*};
}
numbers!(u8 => Unsigned, u16 => Unsigned, u32 => Unsigned, u64 => Unsigned);
numbers!(i32 => Signed, i64 => Signed);

impl<'a> Field<'a> for Option<&'a [u8]> {
    const WIDTH: usize = 4;

    #[inline]
    fn read(table: &Table<'a>, slot: u16) -> Result<Option<Self>, Malformed> {
        Ok(table.vector(slot, 1)?.map(|(_, text)| Some(text)))
    }

    fn value(table: &Table<'a>, slot: u16) -> Result<Option<Value<'a>>, Malformed> {
        Ok(table.vector(slot, 1)?.map(|(_, text)| Value::Text(text)))
    }

    #[inline]
    fn write_target(self, encoder: &mut FrameEncoder) -> UOffsetT {
        self.map_or(0, |text| encoder.text(text))
    }

    #[inline]
    fn push(self, builder: &mut FlatBufferBuilder, vtable_offset: u16, target: UOffsetT) {
        builder.push_slot_always(vtable_offset, WIPOffset::<()>::new(target));
    }
}

impl<'a> Field<'a> for Option<ObjectId> {
    const WIDTH: usize = 4;

    #[inline]
    fn read(table: &Table<'a>, slot: u16) -> Result<Option<Self>, Malformed> {
        table.table(slot)?.map(|table| <ObjectId as Fields>::read(&table).map(Some)).transpose()
    }

    fn value(table: &Table<'a>, slot: u16) -> Result<Option<Value<'a>>, Malformed> {
        Ok(table.table(slot)?.map(Value::Object))
    }

    #[inline]
    fn write_target(self, encoder: &mut FrameEncoder) -> UOffsetT {
        self.map_or(0, |object| encoder.object(object))
    }

    #[inline]
    fn push(self, builder: &mut FlatBufferBuilder, vtable_offset: u16, target: UOffsetT) {
        builder.push_slot_always(vtable_offset, WIPOffset::<()>::new(target));
    }
}

/// Declares a struct as `slot name: Type`. A field that equals its type's default is not stored.
macro_rules! table {
    (
        $(#[$doc:meta])*
        $name:ident $(<$life:lifetime>)? $(in $list_slot:literal $list:ident)? {
            $($(#[$field_doc:meta])* $slot:literal $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "most fields are CUPTI's, under its names")]
        pub struct $name $(<$life>)? {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl<'a> $crate::Fields<'a> for $name $(<$life>)? {
            // Always inlined, so that the fields which a caller ignores are not read.
            #[inline(always)]
            fn read(table: &$crate::Table<'a>) -> Result<Self, $crate::Malformed> {
                use $crate::fields::Field;
                Ok(Self { $($field: <$type as Field>::read(table, $slot)?.unwrap_or_default(),)* })
            }

            fn stored(
                table: &$crate::Table<'a>,
                visit: &mut impl FnMut(u16, &'static str, $crate::Value<'a>),
            ) -> Result<(), $crate::Malformed> {
                $(if let Some(value) = <$type as $crate::fields::Field>::value(table, $slot)? {
                    visit($slot, stringify!($field), value);
                })*
                Ok(())
            }

            fn write(&self, encoder: &mut $crate::FrameEncoder) -> flatbuffers::UOffsetT {
                use $crate::fields::Field;
                $(let $field = self.$field.write_target(encoder);)*
                let builder = encoder.builder();
                let table = builder.start_table();
                // The widest first, so that no padding comes between them.
                for width in [8, 4, 2, 1] {
                    $(if <$type as Field>::WIDTH == width && self.$field != <$type>::default() {
                        self.$field.push(builder, 4 + 2 * $slot, $field);
                    })*
                }
                builder.end_table(table).value()
            }
        }

        table!(@listed [$name $(<$life>)?] $($list_slot $list)?);
    };
    (@listed [$($name:tt)*]) => {};
    (@listed [$($name:tt)*] $slot:literal $list:ident) => {
        impl<'a> $crate::Record<'a> for $($name)* {
            const SLOT: u16 = $slot;
            const LIST: &'static str = stringify!($list);
        }
    };
}
pub(crate) use table;
