//! The login form, the user's account, and an admin's list of all accounts and tokens.

use emberwatch_auth::{Role, User};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::actions::Action;
use super::layout::{render_page, render_public_page};
use super::widgets::{capitalize_text, render_form};
use crate::http::RequestContext;

pub(crate) fn render_login_page(context: &RequestContext) -> Markup {
    render_public_page(context, "Log in", render_login_form(context))
}

pub(super) fn render_account_page(context: &RequestContext) -> Markup {
    let user_section = match &context.user {
        Some(user) if user.role == Role::Viewer => html! { (render_current_user(user)) (render_login_form(context)) },
        Some(user) => render_current_user(user),
        None if context.has_role(Role::Admin) => html! { h1 { "Account" } p.note { "The demo needs no login." } },
        None if context.has_role(Role::Viewer) => render_login_form(context),
        None => return render_login_page(context),
    };
    let content = html! {
        (user_section)
        @if context.has_role(Role::Admin) {
            @let list = context.app.backend.lock_accounts().list_accounts();
            (render_accounts(context, &list.accounts))
            (render_tokens(context, &list.tokens))
        }
    };
    render_page(context, "Account", content)
}

/// Before the first account exists, this is the form that creates it.
fn render_login_form(context: &RequestContext) -> Markup {
    let redirect = (context.head.path == "/account").then_some("/");
    let is_first_run = context.app.backend.lock_accounts().setup_code().is_some();
    html! {
        section.card.narrow {
            @if is_first_run {
                @let fields = html! {
                    label {
                        "Code"
                        input name="code" required autocomplete="one-time-code" autocapitalize="characters";
                    }
                    (render_name_field("Your name"))
                    (render_new_password_field("A password of 8 characters or more"))
                };
                h1 { "Welcome" }
                p { "Make the first account. To show that this gateway is yours, run this on it and enter the code:" }
                p { code { "sudo emberwatch account code" } }
                p.note { "If you started it with " code { "--config" } ", add the same here." }
                (render_form("first-account", json!({}), redirect, fields, "Make the account"))
            } @else {
                @let fields = html! {
                    (render_name_field("Name"))
                    (render_current_password_field("Password", "password"))
                };
                h1 { "Log in" }
                (render_form("login", json!({}), redirect, fields, "Log in"))
                p.note {
                    "Forgotten it? Ask an admin, or run "
                    code { "sudo emberwatch account password NAME" }
                    " on the gateway."
                }
            }
        }
    }
}

fn render_current_user(User { name, role }: &User) -> Markup {
    let password_fields = html! {
        (render_current_password_field("Present password", "old"))
        (render_new_password_field("New password"))
    };
    html! {
        h1 { "Account" }
        .pair {
            section.card {
                h2 { (name) }
                p { "You are logged in as " (role.as_str()) "." }
                (render_form("logout", json!({}), Some("/"), html! {}, "Log out"))
            }
            section.card {
                h2 { "Change your password" }
                (render_form("password", json!({}), None, password_fields, "Change it"))
            }
        }
    }
}

fn render_accounts(context: &RequestContext, accounts: &[User]) -> Markup {
    let new_account_fields = html! {
        (render_name_field("Name"))
        (render_role_field(Role::Operator))
        (render_new_password_field("Password"))
    };
    html! {
        h2 { "Accounts" }
        p.note {
            "A viewer can look. An operator can also silence, reset, disable and test. "
            "An admin can also change the set-up."
        }
        .rows {
            @for User { name, role } in accounts {
                @let role_field = render_role_field(*role);
                @let password_field = render_new_password_field("New password");
                @let password_body = build_body("set_password", name);
                details.card {
                    summary { b { (name) } " · " (role.as_str()) }
                    (render_form("accounts", build_body("set_role", name), None, role_field, "Change the role"))
                    (render_form("accounts", password_body, None, password_field, "Set the password"))
                    .buttons { (render_remove_button(context, "remove", name)) }
                }
            }
            details.card {
                summary { "Add an account" }
                (render_form("accounts", json!({ "action": "add" }), None, new_account_fields, "Add the account"))
            }
        }
    }
}

fn render_tokens(context: &RequestContext, tokens: &[User]) -> Markup {
    let new_token_fields = html! {
        (render_name_field("What it is for"))
        (render_role_field(Role::Viewer))
    };
    html! {
        h2 { "API tokens" }
        p.note { "For programs that use " a href="/api/v1/openapi.json" { "the API" } "." }
        .rows {
            @for User { name, role } in tokens {
                .card.title {
                    span { b { (name) } " · " (role.as_str()) }
                    (render_remove_button(context, "remove_token", name))
                }
            }
            details.card {
                summary { "Add a token" }
                (render_form("accounts", json!({ "action": "add_token" }), None, new_token_fields, "Add the token"))
            }
        }
    }
}

/// Returns the body of a `POST /api/v1/accounts`.
fn build_body(action: &str, name: &str) -> Value {
    json!({ "action": action, "name": name })
}

fn render_remove_button(context: &RequestContext, action: &str, name: &str) -> Markup {
    Action::new("Remove", "accounts", build_body(action, name))
        .with_confirmation(format!("{name} will be shut out at once."))
        .render_button(context, name)
}

fn render_name_field(label: &str) -> Markup {
    html! { label { (label) input name="name" required maxlength="64" autocomplete="username" autocapitalize="none"; } }
}

fn render_role_field(selected_role: Role) -> Markup {
    html! {
        label {
            "Role"
            select name="role" {
                @for role in Role::ALL {
                    option value=(role.as_str()) selected[role == selected_role] { (capitalize_text(role.as_str())) }
                }
            }
        }
    }
}

fn render_current_password_field(label: &str, name: &str) -> Markup {
    html! { label { (label) input type="password" name=(name) required autocomplete="current-password"; } }
}

fn render_new_password_field(label: &str) -> Markup {
    html! {
        label { (label) input type="password" name="password" required minlength="8" autocomplete="new-password"; }
    }
}
