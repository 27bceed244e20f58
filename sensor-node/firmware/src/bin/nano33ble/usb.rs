//! The serial link as a USB CDC-ACM device, because this board has no USB-to-UART bridge.

use core::fmt::Write;

use embassy_futures::join::join;
use embassy_nrf::usb::vbus_detect::{self, HardwareVbusDetect};
use embassy_nrf::usb::{self, Driver};
use embassy_nrf::{Peri, bind_interrupts, peripherals};
use embassy_usb::class::cdc_acm::{CdcAcmClass, State};
use embassy_usb::{Builder, Config};
use embedded_io_async::ErrorType;
use emberwatch_firmware::nrf52::{self, GpioPins};
use emberwatch_firmware::run_node;
use emberwatch_node::SensorNode;

bind_interrupts!(struct Irqs {
    USBD => usb::InterruptHandler<peripherals::USBD>;
    CLOCK_POWER => vbus_detect::InterruptHandler;
});

/// The ids of the stock board, so that udev rules and Arduino's tools recognise it.
const VENDOR_ID: u16 = 0x2341;
const PRODUCT_ID: u16 = 0x805a;
const MAX_PACKET_SIZE: usize = 64;

#[embassy_executor::task]
pub async fn run_usb_node(node: &'static mut SensorNode, usb: Peri<'static, peripherals::USBD>, pins: GpioPins) {
    // The serial number gives each board a unique name under /dev/serial/by-id.
    let mut serial_number = heapless::String::<8>::new();
    write!(serial_number, "{}", nrf52::read_node_id()).ok();
    let mut config = Config::new(VENDOR_ID, PRODUCT_ID);
    config.manufacturer = Some("Emberwatch");
    config.product = Some("Node");
    config.serial_number = Some(&serial_number);
    let mut descriptors = [[0; 128]; 3];
    let mut state = State::new();
    let mut rx_buffer = [0; MAX_PACKET_SIZE];
    let [configuration, bos, control] = &mut descriptors;
    let driver = Driver::new(usb, Irqs, HardwareVbusDetect::new(Irqs));
    let mut builder = Builder::new(driver, config, configuration, bos, &mut [], control);
    let (tx, rx) = CdcAcmClass::new(&mut builder, &mut state, MAX_PACKET_SIZE as u16).split();
    join(builder.build().run(), run_node(node, rx.into_buffered(&mut rx_buffer), ShortPacketWriter(tx), pins)).await;
}

/// Keeps every packet below `MAX_PACKET_SIZE`, because a host buffers full packets until a short packet follows.
struct ShortPacketWriter<W>(W);

impl<W: ErrorType> ErrorType for ShortPacketWriter<W> {
    type Error = W::Error;
}

impl<W: embedded_io_async::Write> embedded_io_async::Write for ShortPacketWriter<W> {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, W::Error> {
        self.0.write(&bytes[..bytes.len().min(MAX_PACKET_SIZE - 1)]).await
    }

    async fn flush(&mut self) -> Result<(), W::Error> {
        self.0.flush().await
    }
}
