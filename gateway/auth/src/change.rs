use std::fmt;

use serde::{Deserialize, Serialize};

use crate::password::PasswordHash;
use crate::user::User;

/// A change to the accounts or the tokens. It is sent over the control socket, and its `Display` is logged.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccountChange {
    Add {
        user: User,
        password: PasswordHash,
    },
    /// Also ends all sessions of the account.
    SetPassword {
        name: String,
        password: PasswordHash,
    },
    SetRole(User),
    Remove {
        name: String,
    },
    AddToken(User),
    RemoveToken {
        name: String,
    },
}

impl fmt::Display for AccountChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Add { user, .. } => write!(formatter, "Account {} added as {}", user.name, user.role.as_str()),
            Self::SetPassword { name, .. } => write!(formatter, "Account {name} given a new password"),
            Self::SetRole(user) => write!(formatter, "Account {} made {}", user.name, user.role.as_str()),
            Self::Remove { name } => write!(formatter, "Account {name} removed"),
            Self::AddToken(user) => write!(formatter, "Token {} added as {}", user.name, user.role.as_str()),
            Self::RemoveToken { name } => write!(formatter, "Token {name} removed"),
        }
    }
}
