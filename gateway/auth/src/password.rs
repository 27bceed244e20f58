use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use serde::{Deserialize, Serialize};

use crate::error::AccountError;

const MIN_PASSWORD_LENGTH: usize = 8;
const MAX_PASSWORD_LENGTH: usize = 256;

/// An Argon2id hash as a PHC string. Hashing and verifying are deliberately slow, so hold no lock during either.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PasswordHash(String);

impl PasswordHash {
    pub fn from_password(password: &str) -> Result<Self, AccountError> {
        if !(MIN_PASSWORD_LENGTH..=MAX_PASSWORD_LENGTH).contains(&password.chars().count()) {
            return Err(AccountError::InvalidPasswordLength {
                min_length: MIN_PASSWORD_LENGTH,
                max_length: MAX_PASSWORD_LENGTH,
            });
        }
        let hash = Argon2::default()
            .hash_password(password.as_bytes())
            .map_err(|error| AccountError::HashingFailed { cause: error.to_string() })?;
        Ok(Self(hash.to_string()))
    }

    /// Returns whether `password` matches `hash`.
    ///
    /// Without a valid `hash` it still hashes `password`, so that timing does not reveal which accounts exist.
    pub fn verify_password(hash: Option<&Self>, password: &str) -> bool {
        match hash.and_then(|hash| argon2::PasswordHash::new(&hash.0).ok()) {
            Some(hash) => Argon2::default().verify_password(password.as_bytes(), &hash).is_ok(),
            None => {
                std::hint::black_box(Argon2::default().hash_password(password.as_bytes())).ok();
                false
            }
        }
    }
}
