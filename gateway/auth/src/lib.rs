//! Accounts, sessions, API tokens and login rate limiting. Time is an argument, and this crate performs no I/O.

mod accounts;
mod change;
mod error;
mod password;
mod rate_limiter;
mod secret;
mod user;

pub use accounts::{AccountList, Accounts};
pub use change::AccountChange;
pub use error::{AccountError, ParseRoleError};
pub use password::PasswordHash;
pub use rate_limiter::LoginRateLimiter;
pub use user::{Role, User};
