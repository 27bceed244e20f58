//! Operations with which an admin manages accounts and tokens.

use emberwatch_auth::{AccountChange, AccountError, PasswordHash, Role, User};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::NoInput;
use crate::blocking::ConcurrencyGroup;
use crate::http::{HttpResult, Operation, RequestContext, Route};

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "AccountChange")]
enum AccountChangeRequest {
    Add { name: String, role: Role, password: String },
    SetPassword { name: String, password: String },
    SetRole { name: String, role: Role },
    Remove { name: String },
    AddToken { name: String, role: Role },
    RemoveToken { name: String },
}

impl AccountChangeRequest {
    /// Hashes the password, if there is one.
    fn into_change(self) -> Result<AccountChange, AccountError> {
        Ok(match self {
            Self::Add { name, role, password } => {
                AccountChange::Add { user: User { name, role }, password: PasswordHash::from_password(&password)? }
            }
            Self::SetPassword { name, password } => {
                AccountChange::SetPassword { name, password: PasswordHash::from_password(&password)? }
            }
            Self::SetRole { name, role } => AccountChange::SetRole(User { name, role }),
            Self::Remove { name } => AccountChange::Remove { name },
            Self::AddToken { name, role } => AccountChange::AddToken(User { name, role }),
            Self::RemoveToken { name } => AccountChange::RemoveToken { name },
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Changed")]
struct AccountChangeResponse {
    /// The secret of a new token. It cannot be retrieved again.
    secret: Option<String>,
}

pub(super) fn build_routes() -> Vec<Route> {
    let admin = Some(Role::Admin);
    vec![
        Operation::get("accounts", admin, "Lists the accounts and tokens")
            .into_json_route(|context, NoInput {}| Ok(context.app.backend.lock_accounts().list_accounts())),
        Operation::post("accounts", admin, "Adds, changes or removes an account or a token")
            .into_json_route(change_account)
            .with_concurrency_group(ConcurrencyGroup::Setup),
    ]
}

fn change_account(context: &RequestContext, request: AccountChangeRequest) -> HttpResult<AccountChangeResponse> {
    let secret = apply_account_change(context, request.into_change()?)?;
    Ok(AccountChangeResponse { secret })
}

/// Applies, logs and stores `change`. Returns the secret if it adds a token.
pub(super) fn apply_account_change(context: &RequestContext, change: AccountChange) -> HttpResult<Option<String>> {
    let secret = context.app.backend.lock_accounts().apply_change(change.clone())?;
    context.app.backend.record_account_change(&change, context.get_actor())?;
    Ok(secret)
}
