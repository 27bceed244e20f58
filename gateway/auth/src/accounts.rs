//! Accounts, their sessions, and API tokens. `Accounts` is a stored format: add optional fields only.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::change::AccountChange;
use crate::error::AccountError;
use crate::password::PasswordHash;
use crate::secret::{compute_digest, generate_secret, normalize_code};
use crate::user::{Role, User};

/// Applies to accounts and to tokens separately.
const MAX_USERS: usize = 200;
/// A further login ends the account's oldest session.
const MAX_SESSIONS_PER_ACCOUNT: usize = 50;
const MAX_NAME_LENGTH: usize = 64;
const SECRET_LENGTH: usize = 40;
const SETUP_CODE_LENGTH: usize = 8;

/// The accounts and the API tokens, without their credentials.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Roster")]
pub struct AccountList {
    pub accounts: Vec<User>,
    pub tokens: Vec<User>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Account {
    #[serde(flatten)]
    user: User,
    #[serde(rename = "password")]
    password_hash: PasswordHash,
    /// Oldest first.
    #[serde(rename = "logins")]
    sessions: Vec<Session>,
}

/// Stored as the array `[digest, created_at]`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "(String, Timestamp)", into = "(String, Timestamp)")]
struct Session {
    digest: String,
    created_at: Timestamp,
}

impl From<(String, Timestamp)> for Session {
    fn from((digest, created_at): (String, Timestamp)) -> Self {
        Self { digest, created_at }
    }
}

impl From<Session> for (String, Timestamp) {
    fn from(session: Session) -> Self {
        (session.digest, session.created_at)
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Token {
    #[serde(flatten)]
    user: User,
    digest: String,
}

/// All accounts and tokens. The secret of a session or a token is stored only as its digest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Accounts {
    accounts: Vec<Account>,
    tokens: Vec<Token>,
    /// Authorises the creation of the first account, and is `None` from then on.
    #[serde(rename = "first_code")]
    setup_code: Option<String>,
}

impl Default for Accounts {
    fn default() -> Self {
        Self { accounts: Vec::new(), tokens: Vec::new(), setup_code: Some(generate_secret(SETUP_CODE_LENGTH)) }
    }
}

impl Accounts {
    /// A year, so that a person who rarely opens the web UI does not have to log in during a fire.
    pub const SESSION_TIMEOUT: SignedDuration = SignedDuration::from_hours(365 * 24);

    pub fn setup_code(&self) -> Option<&str> {
        self.setup_code.as_deref()
    }

    pub fn is_setup_code(&self, input: &str) -> bool {
        self.setup_code().is_some_and(|code| compute_digest(code) == compute_digest(&normalize_code(input)))
    }

    pub fn list_accounts(&self) -> AccountList {
        AccountList {
            accounts: self.accounts.iter().map(|account| account.user.clone()).collect(),
            tokens: self.tokens.iter().map(|token| token.user.clone()).collect(),
        }
    }

    pub fn get_password_hash(&self, name: &str) -> Option<PasswordHash> {
        self.accounts.iter().find(|account| account.user.has_name(name)).map(|account| account.password_hash.clone())
    }

    /// Returns the secret of a new session for the account `name`.
    ///
    /// Returns `None` if the account was removed, or its password changed, since the caller verified `verified_hash`.
    pub fn create_session(&mut self, name: &str, verified_hash: &PasswordHash, now: Timestamp) -> Option<String> {
        let account = self.find_account_mut(name).ok().filter(|account| account.password_hash == *verified_hash)?;
        let secret = generate_secret(SECRET_LENGTH);
        account.sessions.push(Session { digest: compute_digest(&secret), created_at: now });
        let excess_count = account.sessions.len().saturating_sub(MAX_SESSIONS_PER_ACCOUNT);
        account.sessions.drain(..excess_count);
        Some(secret)
    }

    pub fn end_session(&mut self, secret: &str) {
        let digest = compute_digest(secret);
        for account in &mut self.accounts {
            account.sessions.retain(|session| session.digest != digest);
        }
    }

    /// Returns the user of the session with `secret`, unless it has expired at `now`.
    pub fn authenticate_session(&self, secret: &str, now: Timestamp) -> Option<User> {
        let digest = compute_digest(secret);
        let is_valid = |session: &Session| {
            session.digest == digest && now.duration_since(session.created_at) < Self::SESSION_TIMEOUT
        };
        self.accounts.iter().find(|account| account.sessions.iter().any(is_valid)).map(|account| account.user.clone())
    }

    /// Returns the user of the token with `secret`. The name has the prefix `token`, to distinguish it in the log.
    pub fn authenticate_token(&self, secret: &str) -> Option<User> {
        let digest = compute_digest(secret);
        let User { name, role } = &self.tokens.iter().find(|token| token.digest == digest)?.user;
        Some(User { name: format!("token {name}"), role: *role })
    }

    /// Applies `change` completely or not at all. For `AddToken` it returns the secret, which is not stored.
    pub fn apply_change(&mut self, change: AccountChange) -> Result<Option<String>, AccountError> {
        let mut updated = self.clone();
        let token_secret = updated.apply_without_admin_check(change)?;
        let has_admin = updated.accounts.iter().any(|account| account.user.role == Role::Admin);
        if !has_admin && updated.setup_code.is_none() {
            return Err(AccountError::NoAdmin);
        }
        *self = updated;
        Ok(token_secret)
    }

    fn apply_without_admin_check(&mut self, change: AccountChange) -> Result<Option<String>, AccountError> {
        match change {
            AccountChange::Add { user, password } => {
                let user = validate_new_user(user, &self.list_accounts().accounts)?;
                self.accounts.push(Account { user, password_hash: password, sessions: Vec::new() });
                self.setup_code = None;
            }
            AccountChange::SetPassword { name, password } => {
                let account = self.find_account_mut(&name)?;
                account.password_hash = password;
                account.sessions.clear();
            }
            AccountChange::SetRole(User { name, role }) => self.find_account_mut(&name)?.user.role = role,
            AccountChange::Remove { name } => {
                if !self.accounts.iter().any(|account| account.user.has_name(&name)) {
                    return Err(AccountError::UnknownAccount { name });
                }
                self.accounts.retain(|account| !account.user.has_name(&name));
            }
            AccountChange::AddToken(user) => {
                let user = validate_new_user(user, &self.list_accounts().tokens)?;
                let secret = generate_secret(SECRET_LENGTH);
                self.tokens.push(Token { user, digest: compute_digest(&secret) });
                return Ok(Some(secret));
            }
            AccountChange::RemoveToken { name } => {
                let index = self.tokens.iter().position(|token| token.user.has_name(&name));
                self.tokens.remove(index.ok_or(AccountError::UnknownToken { name })?);
            }
        }
        Ok(None)
    }

    fn find_account_mut(&mut self, name: &str) -> Result<&mut Account, AccountError> {
        self.accounts
            .iter_mut()
            .find(|account| account.user.has_name(name))
            .ok_or_else(|| AccountError::UnknownAccount { name: name.to_owned() })
    }
}

/// Returns `user` with its name trimmed, if it can be added to `existing_users`.
fn validate_new_user(user: User, existing_users: &[User]) -> Result<User, AccountError> {
    let name = user.name.trim().to_owned();
    if !(1..=MAX_NAME_LENGTH).contains(&name.chars().count()) || name.contains(char::is_control) {
        Err(AccountError::InvalidName { max_length: MAX_NAME_LENGTH })
    } else if existing_users.iter().any(|existing| existing.has_name(&name)) {
        Err(AccountError::DuplicateName { name })
    } else if existing_users.len() >= MAX_USERS {
        Err(AccountError::LimitExceeded { max_count: MAX_USERS })
    } else {
        Ok(User { name, ..user })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn format_1_is_read_and_written_with_the_same_keys() {
        let created_at = "2027-01-01T00:00:00Z";
        let stored = json!({
            "accounts": [
                { "name": "owner", "role": "admin", "password": "hash", "logins": [[compute_digest("a"), created_at]] },
            ],
            "tokens": [{ "name": "hub", "role": "viewer", "digest": compute_digest("b") }],
            "first_code": "0123ABCD",
        });
        let accounts: Accounts = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(accounts.authenticate_session("a", created_at.parse().unwrap()).unwrap().name, "owner");
        assert_eq!(accounts.authenticate_token("b").unwrap().name, "token hub");
        assert_eq!(serde_json::to_value(&accounts).unwrap(), stored);
    }
}
