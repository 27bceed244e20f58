//! Random secrets: session secrets, API tokens and the set-up code.

use rand::RngExt;
use sha2::{Digest, Sha256};

/// Crockford's Base32, which omits the letters that resemble digits. Each character carries five bits.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

pub(crate) fn generate_secret(length: usize) -> String {
    (0..length).map(|_| char::from(ALPHABET[rand::rng().random_range(0..ALPHABET.len())])).collect()
}

/// Returns the SHA-256 of `secret` in hexadecimal. The timing of a comparison of digests reveals nothing about secrets.
pub(crate) fn compute_digest(secret: &str) -> String {
    Sha256::digest(secret).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Maps a typed code to `ALPHABET`: removes separators, converts to upper case, and reads O as 0, and I and L as 1.
pub(crate) fn normalize_code(input: &str) -> String {
    let characters: String = input.chars().filter(char::is_ascii_alphanumeric).collect();
    characters.to_uppercase().replace('O', "0").replace(['I', 'L'], "1")
}
