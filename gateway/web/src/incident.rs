//! Looks up one incident in the log.

use emberwatch_store::{Incident, LogReader};

use crate::http::{HttpError, HttpResult};

pub(crate) fn read_incident(log: &mut LogReader, number: u64) -> HttpResult<Incident> {
    log.find_incident(number)?.ok_or(HttpError::IncidentNotFound { number })
}
