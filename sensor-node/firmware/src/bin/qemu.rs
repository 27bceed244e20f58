//! The firmware for QEMU's mps2-an386 machine, which the tests run.
#![no_std]
#![no_main]

use core::cell::RefCell;
use core::task::Waker;

use cortex_m::interrupt::{self, InterruptNumber, Mutex};
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::{entry, exception};
use embassy_executor::InterruptExecutor;
use embassy_time::Delay;
use embassy_time_queue_utils::Queue;
use emberwatch_firmware::mps2::{BitBangI2c, CLOCK_HZ, LedPins, Uart};
use emberwatch_firmware::{SamplingResult, build_i2c_sensors, init_node, run_node, run_sampling_loop};
use emberwatch_node::SensorNode;
use emberwatch_wire::NodeId;

/// The interrupt on which the executor runs. No peripheral that the firmware uses raises it.
#[derive(Clone, Copy)]
struct ExecutorInterrupt;

// SAFETY: the machine has 32 interrupts.
unsafe impl InterruptNumber for ExecutorInterrupt {
    fn number(self) -> u16 {
        31
    }
}

static EXECUTOR: InterruptExecutor = InterruptExecutor::new();

#[exception]
unsafe fn DefaultHandler(interrupt_number: i16) {
    // The watchdog's interrupt also reaches this handler, and the failed assertion then resets the machine.
    assert!(interrupt_number == ExecutorInterrupt.number() as i16);
    // SAFETY: this is the interrupt that the executor was started on.
    unsafe { EXECUTOR.on_interrupt() }
}

/// The `embassy-time` driver, which SysTick advances once a millisecond.
struct Clock(Mutex<RefCell<ClockState>>);

struct ClockState {
    now_ms: u64,
    timer_queue: Queue,
}

embassy_time_driver::time_driver_impl!(
    static CLOCK: Clock = Clock(Mutex::new(RefCell::new(ClockState { now_ms: 0, timer_queue: Queue::new() })))
);

impl embassy_time_driver::Driver for Clock {
    fn now(&self) -> u64 {
        interrupt::free(|critical_section| self.0.borrow(critical_section).borrow().now_ms)
    }

    fn schedule_wake(&self, wake_at_ms: u64, waker: &Waker) {
        interrupt::free(|critical_section| {
            self.0.borrow(critical_section).borrow_mut().timer_queue.schedule_wake(wake_at_ms, waker);
        });
    }
}

#[exception]
fn SysTick() {
    interrupt::free(|critical_section| {
        let ClockState { now_ms, timer_queue } = &mut *CLOCK.0.borrow(critical_section).borrow_mut();
        *now_ms += 1;
        // This wakes the tasks whose timers have expired.
        timer_queue.next_expiration(*now_ms);
    });
}

#[embassy_executor::task]
async fn run_uart_node(node: &'static mut SensorNode) {
    let uart = Uart::init();
    run_node(node, uart, uart, LedPins::init()).await;
}

#[entry]
fn main() -> ! {
    run_board(init_node(NodeId(0x386)))
}

#[inline(never)]
fn run_board(node: &'static mut SensorNode) -> ! {
    // SAFETY: no other code takes the core peripherals, and no critical section depends on interrupt priorities.
    let mut peripherals = unsafe { cortex_m::Peripherals::steal() };
    unsafe { peripherals.NVIC.set_priority(ExecutorInterrupt, 0xc0) };
    peripherals.SYST.set_clock_source(SystClkSource::Core);
    peripherals.SYST.set_reload(CLOCK_HZ / 1000 - 1);
    peripherals.SYST.enable_interrupt();
    peripherals.SYST.enable_counter();
    if let Ok(task) = run_uart_node(node) {
        EXECUTOR.start(ExecutorInterrupt).spawn(task);
    }
    let mut i2c_sensors = build_i2c_sensors();
    run_sampling_loop(|now| SamplingResult {
        sample: i2c_sensors.read_sample(&mut BitBangI2c, &mut Delay, now),
        failing_sensor_count: i2c_sensors.iter_failing().count(),
    })
}
