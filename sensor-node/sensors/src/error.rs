/// The failure of an operation on a chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The chip did not acknowledge, or the bus failed.
    Bus,
    /// The reply had a wrong CRC, or contents that a working chip of this type does not send.
    BadReply,
    /// The chip must be reinitialised; repeating the request will not succeed.
    NeedsRestart,
}

/// Returns [`Error::BadReply`] unless `is_valid`.
pub(crate) fn check_reply(is_valid: bool) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(Error::BadReply) }
}
