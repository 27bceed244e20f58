//! The chip's initialisation after the bootloader, and its identity.

use embassy_executor::{InterruptExecutor, SendSpawner};
use embassy_nrf::config::Config;
use embassy_nrf::interrupt::{self, InterruptExt, Priority};
use embassy_nrf::{Peripherals, pac};
use emberwatch_wire::NodeId;

const MAX_UART_STOP_POLLS: u32 = 100_000;

static EXECUTOR: InterruptExecutor = InterruptExecutor::new();

#[embassy_nrf::interrupt]
unsafe fn EGU1_SWI1() {
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { EXECUTOR.on_interrupt() }
}

/// Returns the peripherals, and the spawner of the interrupt executor on which `run_node` must run.
pub fn init_chip(config: Config) -> (Peripherals, SendSpawner) {
    // The bootloader may have left interrupt sources and SysTick enabled, and interrupts masked.
    // SAFETY: the firmware has not yet started a task or entered a critical section.
    unsafe {
        for clear_enable_register in &(*cortex_m::peripheral::NVIC::PTR).icer {
            clear_enable_register.write(!0);
        }
        (*cortex_m::peripheral::SYST::PTR).csr.write(0);
        cortex_m::interrupt::enable();
    }
    stop_bootloader_peripherals();
    let peripherals = embassy_nrf::init(config);
    interrupt::EGU1_SWI1.set_priority(Priority::P6);
    (peripherals, EXECUTOR.start(interrupt::EGU1_SWI1))
}

/// Arduino's bootloaders leave peripherals running, including a UART whose DMA writes to the firmware's RAM.
fn stop_bootloader_peripherals() {
    let uart = pac::UARTE0;
    uart.shorts().write(|_| {});
    uart.events_rxto().write_value(0);
    uart.tasks_dma().rx().stop().write_value(1);
    uart.tasks_dma().tx().stop().write_value(1);
    // The wait is bounded, because a UART that was not receiving never raises RXTO.
    for _ in 0..MAX_UART_STOP_POLLS {
        if uart.events_rxto().read() != 0 {
            break;
        }
    }
    uart.enable().write(|_| {});
    for twim in [pac::TWIM0, pac::TWIM1] {
        twim.enable().write(|_| {});
    }
    for pwm in [pac::PWM0, pac::PWM1, pac::PWM2] {
        pwm.enable().write(|_| {});
    }
    pac::SPIM2.enable().write(|_| {});
    pac::PPI.chen().write(|_| {});
    pac::RTC1.intenclr().write(|interrupts| interrupts.0 = !0);
}

/// Derives the node id from the chip's factory-programmed 64-bit device id.
pub fn read_node_id() -> NodeId {
    NodeId(pac::FICR.deviceid(0).read() ^ pac::FICR.deviceid(1).read())
}
