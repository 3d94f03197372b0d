//! An address space.

/// The memory of a process: another's, or our own.
pub trait Memory {
    /// Fills all of `into` from `address`, or gives `None`.
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()>;

    /// The bytes at `offset` from `base`, which must not be null.
    fn array<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        (base != 0).then_some(())?;
        self.read(base.wrapping_add(offset), &mut bytes)?;
        Some(bytes)
    }

    /// A pointer or a size.
    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.array(base, offset).map(u64::from_ne_bytes)
    }

    /// A C `int`.
    fn int(&self, base: u64, offset: u64) -> Option<i32> {
        self.array(base, offset).map(i32::from_ne_bytes)
    }

    /// A C `char`.
    fn byte(&self, base: u64, offset: u64) -> Option<u8> {
        self.array(base, offset).map(u8::from_ne_bytes)
    }
}

/// A copy of the head of a struct, so that its fields cost one read and are of one moment.
pub struct Head<const N: usize>([u8; N]);

impl<const N: usize> Head<N> {
    /// The first `length` bytes at `address`.
    pub fn read(memory: &impl Memory, address: u64, length: u64) -> Option<Self> {
        let mut bytes = [0; N];
        (address != 0).then_some(())?;
        memory.read(address, bytes.get_mut(..length as usize)?)?;
        Some(Self(bytes))
    }

    fn field<const SIZE: usize>(&self, offset: u64) -> Option<[u8; SIZE]> {
        self.0.get(offset as usize..)?.first_chunk().copied()
    }

    pub fn word(&self, offset: u64) -> Option<u64> {
        self.field(offset).map(u64::from_ne_bytes)
    }

    pub fn int(&self, offset: u64) -> Option<i32> {
        self.field(offset).map(i32::from_ne_bytes)
    }

    pub fn byte(&self, offset: u64) -> Option<u8> {
        self.field(offset).map(u8::from_ne_bytes)
    }
}
