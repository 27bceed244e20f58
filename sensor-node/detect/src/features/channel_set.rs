use emberwatch_quantities::Quantity;

const _: () = assert!(Quantity::COUNT <= u32::BITS as usize);

/// A bit set of channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChannelSet(u32);

impl ChannelSet {
    pub fn insert(&mut self, quantity: Quantity) {
        self.0 |= 1 << quantity as u32;
    }

    pub fn contains(self, quantity: Quantity) -> bool {
        self.0 & (1 << quantity as u32) != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Quantity> for ChannelSet {
    fn from_iter<I: IntoIterator<Item = Quantity>>(quantities: I) -> Self {
        Self(quantities.into_iter().fold(0, |bits, quantity| bits | 1 << quantity as u32))
    }
}
