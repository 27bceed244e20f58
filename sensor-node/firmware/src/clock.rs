use embassy_time::Instant;
use emberwatch_quantities::Millis;

pub(crate) fn get_uptime() -> Millis {
    Millis(Instant::now().as_millis())
}
