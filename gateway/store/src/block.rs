//! Encodes records as blocks of gzipped JSON lines.
//!
//! Each block has its own checksum and begins with the gzip magic number, so it can be recovered from a damaged file.

use std::borrow::Borrow;
use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::record::Record;

const GZIP_MAGIC: [u8; 3] = [0x1f, 0x8b, 8];
/// A block ends once it holds this much text. Damage loses whole blocks, so they are kept small.
pub(crate) const TARGET_BLOCK_BYTES: usize = 32 << 10;
/// Limits decompression. It is far above one node's readings for a minute at the highest recorded rate.
const MAX_BLOCK_BYTES: u64 = 16 << 20;

pub(crate) struct DecodedBlocks {
    /// The selected records of every intact block.
    pub records: Vec<Record>,
    /// Whether the input was not empty, and consisted only of intact blocks.
    pub is_intact: bool,
}

/// Splits `records` into runs that end once they hold `target_bytes` of text. No run is empty.
pub(crate) fn split_by_size<R: Borrow<Record>>(records: &[R], target_bytes: usize) -> impl Iterator<Item = &[R]> {
    let mut text_bytes = 0;
    records.split_inclusive(move |record| {
        text_bytes += record.borrow().estimate_text_bytes();
        let is_full = text_bytes >= target_bytes;
        if is_full {
            text_bytes = 0;
        }
        is_full
    })
}

pub(crate) fn encode_block<R: Borrow<Record>>(records: &[R]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for record in records {
        serde_json::to_writer(&mut text, record.borrow())?;
        text.push(b'\n');
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&text)?;
    encoder.finish()
}

pub(crate) fn encode_blocks(records: &[Record]) -> io::Result<Vec<u8>> {
    let mut blocks = Vec::new();
    for run in split_by_size(records, TARGET_BLOCK_BYTES) {
        blocks.extend(encode_block(run)?);
    }
    Ok(blocks)
}

/// Decodes every intact block in `bytes`, and skips everything else. Only records that pass `is_selected` are kept.
pub(crate) fn decode_blocks(mut bytes: &[u8], is_selected: impl Fn(&Record) -> bool) -> DecodedBlocks {
    let mut decoded = DecodedBlocks { records: Vec::new(), is_intact: !bytes.is_empty() };
    // The decoder and the buffer are reused, because allocating them for each block fragments the heap.
    let mut decoder = GzDecoder::new(bytes);
    let mut buffer = String::new();
    while !bytes.is_empty() {
        decoder.reset(bytes);
        if let Some(records) = decode_block(&mut decoder, &mut buffer) {
            decoded.records.extend(records.into_iter().filter(&is_selected));
            bytes = decoder.get_ref();
        } else {
            decoded.is_intact = false;
            bytes = skip_to_magic(&bytes[1..]);
        }
    }
    decoded
}

/// Returns `None` if the checksum or any line of the block is invalid.
fn decode_block(decoder: &mut GzDecoder<&[u8]>, buffer: &mut String) -> Option<Vec<Record>> {
    buffer.clear();
    decoder.take(MAX_BLOCK_BYTES).read_to_string(buffer).ok()?;
    buffer.lines().map(|line| serde_json::from_str(line).ok()).collect()
}

/// Returns `bytes` from the first `GZIP_MAGIC` onward, or an empty slice if there is none.
fn skip_to_magic(bytes: &[u8]) -> &[u8] {
    bytes.windows(GZIP_MAGIC.len()).position(|window| window == GZIP_MAGIC).map_or(&[], |offset| &bytes[offset..])
}
