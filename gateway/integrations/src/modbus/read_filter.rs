//! A proxy that passes only read requests to tokio-modbus, which panics while it decodes some malformed writes.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_modbus::{ExceptionCode, FunctionCode};

use super::panic_guard::PanicGuard;

/// Frees the connection slot of a client that has lost power.
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// The transaction id, the protocol id and the length of the remainder, which begins with the unit id and the
/// function code.
const HEADER_BYTES: usize = 6;
const MAX_FRAME_BYTES: usize = 260;
const EXCEPTION_FLAG: u8 = 0x80;

/// Spawns the proxy for `client`, and returns the stream on which its read requests arrive. The proxy closes
/// both streams when the sender of `shutdown` is dropped.
pub(super) fn spawn_read_filter(
    mut client: TcpStream,
    mut shutdown: watch::Receiver<()>,
    panic_guard: PanicGuard,
) -> DuplexStream {
    let (mut server, filtered_stream) = duplex(MAX_FRAME_BYTES);
    tokio::spawn(async move {
        let _panic_guard = panic_guard;
        let forward_requests =
            async { while let Ok(Ok(())) = timeout(IDLE_TIMEOUT, forward_request(&mut client, &mut server)).await {} };
        tokio::select! {
            biased;
            _ = shutdown.changed() => {}
            () = forward_requests => {}
        }
    });
    filtered_stream
}

/// Forwards one read request and its response. Any other request is answered with `IllegalFunction`.
async fn forward_request(client: &mut TcpStream, server: &mut DuplexStream) -> io::Result<()> {
    let request = read_frame(client).await?;
    let unit_id = request[HEADER_BYTES];
    let function_code = request[HEADER_BYTES + 1];
    let response = match FunctionCode::new(function_code) {
        FunctionCode::ReadHoldingRegisters | FunctionCode::ReadInputRegisters => {
            server.write_all(&request).await?;
            read_frame(server).await?
        }
        _ => {
            let exception = [0, 3, unit_id, function_code | EXCEPTION_FLAG, ExceptionCode::IllegalFunction.into()];
            [&request[..4], &exception].concat()
        }
    };
    client.write_all(&response).await
}

async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER_BYTES];
    stream.read_exact(&mut frame).await?;
    let frame_length = HEADER_BYTES + usize::from(u16::from_be_bytes([frame[4], frame[5]]));
    if !(HEADER_BYTES + 2..=MAX_FRAME_BYTES).contains(&frame_length) {
        return Err(ErrorKind::InvalidData.into());
    }
    frame.resize(frame_length, 0);
    stream.read_exact(&mut frame[HEADER_BYTES..]).await?;
    Ok(frame)
}
