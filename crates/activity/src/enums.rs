//! The one-byte enums and masks. Each is a number with constants, since a newer writer may store
//! values that are not listed here.

use flatbuffers::{FlatBufferBuilder, UOffsetT};

use crate::decode::{Malformed, Table};
use crate::fields::{Field, Value};

macro_rules! byte {
    (
        $(#[$doc:meta])*
        $name:ident: $variant:ident, default $default:literal,
        { $($constant:ident = $value:literal $text:literal),* }
        $(ours { $($own:ident = $own_value:literal),* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $name(pub u8);

        #[allow(missing_docs, reason = "the names say it all")]
        impl $name {
            $(pub const $constant: Self = Self($value);)*
            $($(pub const $own: Self = Self($own_value);)*)?

            /// The name that spark-rapids has for exactly this value.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($value => Some($text),)*
                    _ => None,
                }
            }
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self($default)
            }
        }

        impl<'a> Field<'a> for $name {
            const WIDTH: usize = 1;

            #[inline]
            fn read(table: &Table<'a>, slot: u16) -> Result<Option<Self>, Malformed> {
                Ok(table.scalar(slot).map(|[byte]| Self(byte)))
            }

            fn value(table: &Table<'a>, slot: u16) -> Result<Option<Value<'a>>, Malformed> {
                Ok(table.scalar(slot).map(|[byte]| Value::$variant(byte, &[$($text),*])))
            }

            #[inline]
            fn push(self, builder: &mut FlatBufferBuilder, vtable_offset: u16, _: UOffsetT) {
                builder.push_slot_always(vtable_offset, self.0);
            }
        }
    };
}

byte! {
    /// Which of CUDA's two interfaces was called.
    ApiKind: Choice, default 1, { DRIVER = 0 "Driver", RUNTIME = 1 "Runtime" }
}

byte! {
    /// The kind of hardware channel that work went through.
    ChannelType: Choice, default 0,
    { INVALID = 0 "Invalid", COMPUTE = 1 "Compute", ASYNC_MEMCPY = 2 "AsyncMemcpy" }
}

byte! {
    /// How a kernel was launched.
    LaunchType: Choice, default 0, {
        REGULAR = 0 "Regular",
        COOPERATIVE_SINGLE_DEVICE = 1 "CooperativeSingleDevice",
        COOPERATIVE_MULTI_DEVICE = 2 "CooperativeMultiDevice"
    }
}

byte! {
    /// What a marker stands for, as a mask.
    MarkerFlags: Flags, default 2, {
        INSTANTANEOUS = 1 "Instantaneous", START = 2 "Start", END = 4 "End",
        SYNC_ACQUIRE = 8 "SyncAcquire", SYNC_ACQUIRE_SUCCESS = 16 "SyncAcquireSuccess",
        SYNC_ACQUIRE_FAILED = 32 "SyncAcquireFailed", SYNC_RELEASE = 64 "SyncRelease"
    }
}

impl MarkerFlags {
    /// In [`MarkerData`](crate::MarkerData), where CUPTI gives the bits other meanings: no colour.
    pub const NO_COLOR: Self = Self(1);
    /// In [`MarkerData`](crate::MarkerData): the colour is set, even if to 0.
    pub const COLOR: Self = Self(2);

    /// Whether all bits of `other` are set.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

byte! {
    /// Flags of a copy or a fill, as a mask.
    TransferFlags: Flags, default 0, { ASYNC = 1 "Async" }
}

impl TransferFlags {
    /// Whether the call returned without waiting for the transfer.
    pub fn is_async(self) -> bool {
        self.0 & Self::ASYNC.0 != 0
    }
}

byte! {
    /// A copy's direction, between host, device, array and peer. The numbers are CUPTI's.
    MemcpyKind: Choice, default 0, {
        UNKNOWN = 0 "Unknown", HTOD = 1 "HtoD", DTOH = 2 "DtoH", HTOA = 3 "HtoA", ATOH = 4 "AtoH",
        ATOA = 5 "AtoA", ATOD = 6 "AtoD", DTOA = 7 "DtoA", DTOD = 8 "DtoD", HTOH = 9 "HtoH",
        PTOP = 10 "PtoP"
    }
}

byte! {
    /// A kind of memory. The numbers are CUPTI's.
    MemoryKind: Choice, default 0, {
        UNKNOWN = 0 "Unknown", PAGEABLE = 1 "Pageable", PINNED = 2 "Pinned", DEVICE = 3 "Device",
        ARRAY = 4 "Array", MANAGED = 5 "Managed", DEVICE_STATIC = 6 "DeviceStatic",
        MANAGED_STATIC = 7 "ManagedStatic"
    }
}

byte! {
    /// What the driver or CUPTI spent time on. The numbers are not CUPTI's.
    OverheadKind: Choice, default 0, {
        UNKNOWN = 0 "Unknown", DRIVER_COMPILER = 1 "DriverCompiler",
        BUFFER_FLUSH = 2 "CUptiBufferFlush", INSTRUMENTATION = 3 "CUptiInstrumentation",
        RESOURCE = 4 "CUptiResource"
    }
    ours {
        MODULE_LOADING = 64, LAZY_FUNCTION_LOADING = 65, COMMAND_BUFFER_FULL = 66,
        BUFFER_REQUEST = 67, UNIFIED_MEMORY_SETUP = 68
    }
}

impl OverheadKind {
    /// Its name on a timeline.
    pub fn title(self) -> &'static str {
        match self {
            Self::DRIVER_COMPILER => "Driver compiler",
            Self::BUFFER_FLUSH => "Buffer flush",
            Self::INSTRUMENTATION => "Instrumentation",
            Self::RESOURCE => "Resource",
            Self::MODULE_LOADING => "Module loading",
            Self::LAZY_FUNCTION_LOADING => "Lazy function loading",
            Self::COMMAND_BUFFER_FULL => "Command buffer full",
            Self::BUFFER_REQUEST => "Buffer request",
            Self::UNIFIED_MEMORY_SETUP => "Unified memory setup",
            _ => "Unknown",
        }
    }
}

byte! {
    /// Whether the global cache is partitioned.
    PartitionedCache: Choice, default 0,
    { UNKNOWN = 0 "Unknown", NOT_SUPPORTED = 1 "NotSupported", OFF = 2 "Off", ON = 3 "On" }
}

byte! {
    /// Whether a kernel opted in to more shared memory than the default limit.
    ShmemLimit: Choice, default 0, { DEFAULT = 0 "Default", OPTIN = 1 "Optin" }
}

byte! {
    /// The type of an NVTX payload. The numbers are NVTX's.
    PayloadKind: Choice, default 0, {
        NONE = 0 "None", U64 = 1 "U64", I64 = 2 "I64", F64 = 3 "F64", U32 = 4 "U32", I32 = 5 "I32",
        F32 = 6 "F32"
    }
}

byte! {
    /// What a [`Name`](crate::Name) is given to.
    NameKind: Choice, default 0, { THREAD = 0 "Thread", CATEGORY = 1 "Category" }
}
