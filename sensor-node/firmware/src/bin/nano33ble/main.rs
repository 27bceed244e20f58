//! Arduino Nano 33 BLE. `docs/nodes.md` lists its pins.
#![no_std]
#![no_main]

mod usb;

use core::task::Poll;

use embassy_futures::poll_once;
use embassy_nrf::buffered_uarte::{self, BufferedUarte, BufferedUarteRx};
use embassy_nrf::config::{Config, HfclkSource};
use embassy_nrf::gpio::Level;
use embassy_nrf::saadc::Input;
use embassy_nrf::{bind_interrupts, peripherals, twim, uarte};
use embassy_time::Delay;
use emberwatch_firmware::nrf52::{self, Adc, GpioPins, I2cBus, Transceiver, init_output};
use emberwatch_firmware::{SamplingResult, build_i2c_sensors, init_node, run_node, run_sampling_loop, settings};
use emberwatch_node::SensorNode;
use emberwatch_sensors::{Pms5003, SampleMerger};
use static_cell::ConstStaticCell;

bind_interrupts!(struct Irqs {
    UARTE0 => buffered_uarte::InterruptHandler<peripherals::UARTE0>;
    UARTE1 => buffered_uarte::InterruptHandler<peripherals::UARTE1>;
    TWISPI0 => twim::InterruptHandler<peripherals::TWISPI0>;
});

#[embassy_executor::task]
async fn run_uart_node(
    node: &'static mut SensorNode,
    rx: BufferedUarteRx<'static>,
    tx: Transceiver<'static>,
    pins: GpioPins,
) {
    run_node(node, rx, tx, pins).await;
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut config = Config::default();
    // USB requires the external crystal oscillator.
    config.hfclk_source = HfclkSource::ExternalXtal;
    let (mut peripherals, spawner) = nrf52::init_chip(config);
    let node = init_node(nrf52::read_node_id());
    let pins =
        GpioPins::new([peripherals.P1_11.into(), peripherals.P1_12.into(), peripherals.P1_15.into()], peripherals.WDT);
    static BUFFERS: ConstStaticCell<[[u8; 512]; 3]> = ConstStaticCell::new([[0; 512]; 3]);
    let [rx_buffer, tx_buffer, pms_buffer] = BUFFERS.take();
    let spawn_result = if settings::BUS_ADDRESS.is_some() {
        let (rx, tx) = BufferedUarte::new(
            peripherals.UARTE0,
            peripherals.TIMER1,
            peripherals.PPI_CH0,
            peripherals.PPI_CH1,
            peripherals.PPI_GROUP0,
            peripherals.P1_10,
            peripherals.P1_03,
            Irqs,
            uarte::Config::default(),
            rx_buffer,
            tx_buffer,
        )
        .split();
        let tx = Transceiver { tx, driver_enable: init_output(peripherals.P1_13.into(), Level::Low) };
        run_uart_node(node, rx, tx, pins).map(|task| spawner.spawn(task))
    } else {
        usb::run_usb_node(node, peripherals.USBD, pins).map(|task| spawner.spawn(task))
    };
    // If the task was not spawned, nothing feeds the watchdog, which then resets the board.
    spawn_result.ok();

    let mut pms_config = uarte::Config::default();
    pms_config.baudrate = uarte::Baudrate::Baud9600;
    let mut pms_rx = BufferedUarteRx::new(
        peripherals.UARTE1,
        peripherals.TIMER2,
        peripherals.PPI_CH2,
        peripherals.PPI_CH3,
        peripherals.PPI_GROUP1,
        Irqs,
        peripherals.P1_14,
        pms_config,
        pms_buffer,
    );
    let mut led_pins = [peripherals.P0_24.into(), peripherals.P0_16.into(), peripherals.P0_06.into()]
        .map(|pin| init_output(pin, Level::High));
    let mut i2c_pins = [peripherals.P0_31.into(), peripherals.P0_02.into()];
    let mut adc = Adc::new(peripherals.SAADC, [peripherals.P0_04.degrade_saadc(), peripherals.P0_05.degrade_saadc()]);
    let mut i2c_sensors = build_i2c_sensors();
    let mut pms5003 = Pms5003::default();
    let mut merger = SampleMerger::default();
    run_sampling_loop(|now| {
        // The LED's pins are active low.
        for (pin, is_on) in led_pins.iter_mut().zip(nrf52::get_led_rgb()) {
            pin.set_level((!is_on).into());
        }
        let mut bytes = [0; 64];
        while let Poll::Ready(Ok(byte_count @ 1..)) = poll_once(pms_rx.read(&mut bytes)) {
            for &byte in &bytes[..byte_count] {
                pms5003.push(byte, now);
            }
        }
        let i2c_sample = {
            let tx_buffer = &mut [0; 16];
            let mut bus = I2cBus::open(peripherals.TWISPI0.reborrow(), Irqs, &mut i2c_pins, tx_buffer);
            i2c_sensors.read_sample(&mut bus, &mut Delay, now)
        };
        let samples = [adc.read_sample(), i2c_sample, pms5003.take_sample(now)];
        SamplingResult {
            sample: merger.merge_samples(&samples, now),
            failing_sensor_count: i2c_sensors.iter_failing().count(),
        }
    })
}
