/// A rejected change to the accounts. No variant holds a password or a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AccountError {
    #[error("one account must be an admin")]
    NoAdmin,
    #[error("there is no account named {name:?}")]
    UnknownAccount { name: String },
    #[error("there is no token named {name:?}")]
    UnknownToken { name: String },
    #[error("a name is one line of 1 to {max_length} characters")]
    InvalidName { max_length: usize },
    #[error("the name {name:?} is taken")]
    DuplicateName { name: String },
    #[error("the limit of {max_count} accounts, or of as many tokens, has been reached")]
    LimitExceeded { max_count: usize },
    #[error("a password has {min_length} to {max_length} characters")]
    InvalidPasswordLength { min_length: usize, max_length: usize },
    #[error("the password cannot be hashed: {cause}")]
    HashingFailed { cause: String },
}

impl AccountError {
    /// A snake_case identifier that API clients rely on. Never change or reuse one.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NoAdmin => "no_admin",
            Self::UnknownAccount { .. } => "unknown_account",
            Self::UnknownToken { .. } => "unknown_token",
            Self::InvalidName { .. } => "invalid_name",
            Self::DuplicateName { .. } => "duplicate_name",
            Self::LimitExceeded { .. } => "account_limit_exceeded",
            Self::InvalidPasswordLength { .. } => "invalid_password_length",
            Self::HashingFailed { .. } => "password_hashing_failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown role {name:?}; use viewer, operator or admin")]
pub struct ParseRoleError {
    pub name: String,
}
