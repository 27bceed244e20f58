use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use embedded_hal::delay::DelayNs;
use embedded_hal::i2c::{ErrorKind, ErrorType, I2c, Operation};

/// An I2C target. Each method returns `None` for a NACK.
pub trait FakeChip {
    fn write(&mut self, bytes: &[u8], now_ms: u64) -> Option<()>;
    fn read(&mut self, now_ms: u64) -> Option<Vec<u8>>;
}

/// A simulated clock that delays advance. Clones share the time.
#[derive(Clone, Default)]
pub struct FakeClock {
    pub now_ms: Rc<Cell<u64>>,
}

impl DelayNs for FakeClock {
    fn delay_ns(&mut self, ns: u32) {
        self.now_ms.set(self.now_ms.get() + u64::from(ns / 1_000_000));
    }
}

#[derive(Default)]
pub struct FakeBus {
    pub chips: BTreeMap<u8, Rc<RefCell<dyn FakeChip>>>,
    pub clock: FakeClock,
    pub is_hung: bool,
    pub transfer_count: u32,
}

impl FakeBus {
    pub fn attach_chip<C: FakeChip + 'static>(&mut self, address: u8, chip: C) -> Rc<RefCell<C>> {
        let chip = Rc::new(RefCell::new(chip));
        self.chips.insert(address, chip.clone());
        chip
    }
}

impl ErrorType for FakeBus {
    type Error = ErrorKind;
}

impl I2c for FakeBus {
    fn transaction(&mut self, address: u8, operations: &mut [Operation]) -> Result<(), ErrorKind> {
        self.transfer_count += 1;
        let mut chip = self.chips.get(&address).filter(|_| !self.is_hung).ok_or(ErrorKind::Other)?.borrow_mut();
        let now_ms = self.clock.now_ms.get();
        for operation in operations {
            match operation {
                Operation::Write(bytes) => chip.write(bytes, now_ms).ok_or(ErrorKind::Other)?,
                Operation::Read(bytes) => {
                    let mut reply = chip.read(now_ms).ok_or(ErrorKind::Other)?;
                    reply.resize(bytes.len(), 0xFF);
                    bytes.copy_from_slice(&reply);
                }
            }
        }
        Ok(())
    }
}
