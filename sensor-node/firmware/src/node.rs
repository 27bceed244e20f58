//! The task that connects the `SensorNode` to the samples, the serial link and the pins.

use embassy_futures::join::join;
use embassy_futures::select::{Either3, select3};
use embassy_sync::blocking_mutex::raw::CriticalSectionRawMutex;
use embassy_sync::signal::Signal;
use embassy_time::{Duration, Ticker, Timer};
use embedded_io_async::{Read, Write};
use emberwatch_node::SensorNode;
use emberwatch_wire::{Frame, NodeId};
use static_cell::StaticCell;

use crate::clock::get_uptime;
use crate::pins::Pins;
use crate::sampling::{SAMPLING_RESULT, SamplingResult};
use crate::settings;

const OUTPUT_UPDATE_INTERVAL: Duration = Duration::from_millis(20);
const READ_RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// The newest report that has not been transmitted.
static PENDING_REPORT: Signal<CriticalSectionRawMutex, Frame> = Signal::new();

/// Initialises the static node from the settings. Panics if it is called twice.
// Not inlined, so that the stack space for constructing the node is released on return.
#[inline(never)]
pub fn init_node(id: NodeId) -> &'static mut SensorNode {
    static NODE: StaticCell<SensorNode> = StaticCell::new();
    NODE.init_with(|| SensorNode::new(id, settings::BUS_ADDRESS, settings::FORMULA))
}

/// Runs `node` on the serial link `rx` and `tx`, and never returns.
pub async fn run_node(node: &mut SensorNode, mut rx: impl Read, mut tx: impl Write, mut pins: impl Pins) {
    // Transmission has a separate loop, because a host that does not read can block it indefinitely.
    let transmit_loop = async {
        loop {
            tx.write_all(&PENDING_REPORT.wait().await).await.ok();
        }
    };
    let event_loop = async {
        let mut output_ticker = Ticker::every(OUTPUT_UPDATE_INTERVAL);
        let mut rx_buffer = [0; 64];
        loop {
            // `select3` polls in argument order, so a flood of received bytes cannot starve the outputs or detection.
            let next_event =
                select3(output_ticker.next(), SAMPLING_RESULT.wait(), read_with_retry(&mut rx, &mut rx_buffer));
            let is_report_due = match next_event.await {
                Either3::First(()) => {
                    let levels = node.update_outputs(pins.is_button_pressed(), get_uptime());
                    pins.set_outputs(levels);
                    false
                }
                Either3::Second(SamplingResult { sample, failing_sensor_count }) => {
                    node.process_sample(&sample, failing_sensor_count as u8, get_uptime());
                    pins.feed_watchdog();
                    node.is_push_mode()
                }
                Either3::Third(byte_count) => node.receive_bytes(&rx_buffer[..byte_count], get_uptime()),
            };
            if is_report_due {
                PENDING_REPORT.signal(node.encode_report());
            }
        }
    };
    join(transmit_loop, event_loop).await;
}

/// A disconnected link fails immediately, so retrying without a delay would starve the sampling loop.
async fn read_with_retry(rx: &mut impl Read, buffer: &mut [u8]) -> usize {
    loop {
        match rx.read(buffer).await {
            Ok(byte_count) => return byte_count,
            Err(_) => Timer::after(READ_RETRY_INTERVAL).await,
        }
    }
}
