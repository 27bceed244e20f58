//! Arduino Nicla Sense ME. `docs/nodes.md` lists its pins.
#![no_std]
#![no_main]

use embassy_nrf::buffered_uarte::{self, BufferedUarte};
use embassy_nrf::gpio::Level;
use embassy_nrf::saadc::Input;
use embassy_nrf::spim::{self, Spim};
use embassy_nrf::{bind_interrupts, peripherals, twim, uarte};
use embassy_time::Delay;
use embedded_hal_bus::spi::ExclusiveDevice;
use emberwatch_firmware::nrf52::{self, Adc, GpioPins, I2cBus, Transceiver, init_output};
use emberwatch_firmware::{SamplingResult, build_i2c_sensors, init_node, run_node, run_sampling_loop};
use emberwatch_node::SensorNode;
use emberwatch_sensors::{SampleMerger, nicla};
use static_cell::ConstStaticCell;

bind_interrupts!(struct Irqs {
    UARTE0 => buffered_uarte::InterruptHandler<peripherals::UARTE0>;
    TWISPI0 => twim::InterruptHandler<peripherals::TWISPI0>;
    TWISPI1 => twim::InterruptHandler<peripherals::TWISPI1>;
    SPI2 => spim::InterruptHandler<peripherals::SPI2>;
});

const LED_BRIGHTNESS: u8 = 40;

#[embassy_executor::task]
async fn run_uart_node(
    node: &'static mut SensorNode,
    rx: buffered_uarte::BufferedUarteRx<'static>,
    tx: Transceiver<'static>,
    pins: GpioPins,
) {
    run_node(node, rx, tx, pins).await;
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // The node is constructed before `run_board` allocates its stack frame, which lowers the peak stack use.
    run_board(init_node(nrf52::read_node_id()))
}

#[inline(never)]
fn run_board(node: &'static mut SensorNode) -> ! {
    let (mut peripherals, spawner) = nrf52::init_chip(Default::default());
    let pins =
        GpioPins::new([peripherals.P0_11.into(), peripherals.P0_27.into(), peripherals.P0_21.into()], peripherals.WDT);
    static BUFFERS: ConstStaticCell<[[u8; 128]; 2]> = ConstStaticCell::new([[0; 128]; 2]);
    let [rx_buffer, tx_buffer] = BUFFERS.take();
    let (rx, tx) = BufferedUarte::new(
        peripherals.UARTE0,
        peripherals.TIMER1,
        peripherals.PPI_CH0,
        peripherals.PPI_CH1,
        peripherals.PPI_GROUP0,
        peripherals.P0_09,
        peripherals.P0_20,
        Irqs,
        uarte::Config::default(),
        rx_buffer,
        tx_buffer,
    )
    .split();
    let tx = Transceiver { tx, driver_enable: init_output(peripherals.P0_29.into(), Level::Low) };
    if let Ok(task) = run_uart_node(node, rx, tx, pins) {
        spawner.spawn(task);
    }

    // These levels keep charging enabled, deselect the data flash on the hub's SPI bus, and release the hub's reset.
    let _charge_disable = init_output(peripherals.P0_25.into(), Level::Low);
    let _flash_chip_select = init_output(peripherals.P0_26.into(), Level::High);
    let _hub_reset = init_output(peripherals.P0_18.into(), Level::High);
    let spi = Spim::new(
        peripherals.SPI2,
        Irqs,
        peripherals.P0_03,
        peripherals.P0_05,
        peripherals.P0_04,
        spim::Config::default(),
    );
    let Ok(mut spi) = ExclusiveDevice::new(spi, init_output(peripherals.P0_31.into(), Level::High), Delay);
    let mut internal_i2c_pins = [peripherals.P0_15.into(), peripherals.P0_16.into()];
    let mut header_i2c_pins = [peripherals.P0_22.into(), peripherals.P0_23.into()];
    let mut adc = Adc::new(peripherals.SAADC, [peripherals.P0_02.degrade_saadc(), peripherals.P0_30.degrade_saadc()]);
    let mut i2c_sensors = build_i2c_sensors();
    let mut hub = nicla::SensorHub::default();
    let mut merger = SampleMerger::default();
    run_sampling_loop(|now| {
        let tx_buffer = &mut [0; 16];
        {
            let mut bus = I2cBus::open(peripherals.TWISPI1.reborrow(), Irqs, &mut internal_i2c_pins, tx_buffer);
            // If this fails, the sensors on the pin header have no power and report errors.
            nicla::ensure_header_power(&mut bus).ok();
            nicla::set_led(&mut bus, nrf52::get_led_rgb().map(|is_on| u8::from(is_on) * LED_BRIGHTNESS)).ok();
        }
        let i2c_sample = {
            let mut bus = I2cBus::open(peripherals.TWISPI0.reborrow(), Irqs, &mut header_i2c_pins, tx_buffer);
            i2c_sensors.read_sample(&mut bus, &mut Delay, now)
        };
        let samples = [adc.read_sample(), i2c_sample, hub.read_sample(&mut spi, &mut Delay, now)];
        SamplingResult {
            sample: merger.merge_samples(&samples, now),
            failing_sensor_count: i2c_sensors.iter_failing().count(),
        }
    })
}
