//! Streams a response body from a blocking writer, which waits while the client is behind.

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use futures_util::stream;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use warp::reply::{self, Reply};

use super::context::RequestContext;
use crate::backend::BodyWriter;
use crate::blocking::ConcurrencyGroup;

const CHUNK_BYTES: usize = 64 << 10;
const MAX_QUEUED_CHUNKS: usize = 2;
/// The body is aborted if its client reads nothing for this long, since the next one in its group waits for it.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

enum BodyPart {
    Chunk(Vec<u8>),
    End,
}

struct ChunkSender {
    parts: mpsc::Sender<BodyPart>,
    runtime: Handle,
}

impl ChunkSender {
    fn send_part(&self, part: BodyPart) -> io::Result<()> {
        let result = self.runtime.block_on(self.parts.send_timeout(part, WRITE_TIMEOUT));
        result.map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for ChunkSender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send_part(BodyPart::Chunk(bytes.to_vec()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `write_body` as a job of `group`. If it fails, the connection is closed without the final chunk, so that the
/// client cannot take a part of the body for all of it.
pub(crate) fn stream_body(
    context: &RequestContext,
    group: ConcurrencyGroup,
    write_body: BodyWriter,
) -> impl Reply + use<> {
    let (parts, receiver) = mpsc::channel(MAX_QUEUED_CHUNKS);
    let sender = ChunkSender { parts, runtime: Handle::current() };
    let app = context.app.clone();
    // A failure reaches the client as the absence of `BodyPart::End`.
    tokio::spawn(async move { app.executor.run_job(Some(group), || send_body(sender, write_body).ok()).await });
    reply::stream(stream::try_unfold(receiver, |mut receiver| async move {
        match receiver.recv().await {
            Some(BodyPart::Chunk(bytes)) => Ok(Some((bytes, receiver))),
            Some(BodyPart::End) => Ok(None),
            None => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
        }
    }))
}

fn send_body(mut sender: ChunkSender, write_body: BodyWriter) -> Result<(), Box<dyn Error>> {
    // The client may have left while the job was queued.
    if sender.parts.is_closed() {
        return Ok(());
    }
    let mut writer = BufWriter::with_capacity(CHUNK_BYTES, &mut sender);
    let result = write_body(&mut writer).and_then(|()| Ok(writer.flush()?));
    // Dropping the writer would try to send its buffer once more.
    drop(writer.into_parts());
    result?;
    Ok(sender.send_part(BodyPart::End)?)
}
