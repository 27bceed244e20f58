//! The document structure that every page shares.

use emberwatch_auth::Role;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::banner::render_disconnected_banner;
use super::live::LiveRegion;
use super::widgets::{capitalize_text, render_icon};
use crate::http::{HttpError, RequestContext};
use crate::locale::Locale;

const SCRIPTS: [&str; 5] = ["/preferences.js", "/sound.js", "/actions.js", "/live.js", "/charts.js"];

/// Renders `content` below the navigation and the live region, for a user who may view the status.
pub(super) fn render_page(context: &RequestContext, title: &str, content: Markup) -> Markup {
    let name_parameter = form_urlencoded::parse(context.head.query.as_bytes()).find(|(key, _)| key == "name");
    let zone_name = name_parameter.map(|(_, value)| value.into_owned()).unwrap_or_default();
    let region = LiveRegion::new(context, context.head.path.clone(), zone_name);
    let controls = html! {
        button #sound type="button" aria-pressed="false" { (render_icon("sound")) span { "Sound off" } }
        (render_navigation(context))
    };
    let main = html! {
        #live data-source=(region.build_stream_url()) {
            @match context.app.get_status() {
                Ok(status) => (region.render_status(context, &status)),
                Err(_) => (render_disconnected_banner()),
            }
        }
        template #disconnected { (render_disconnected_banner()) }
        (content)
        dialog #confirm aria-labelledby="confirm-title" {
            form {
                h2 #confirm-title {}
                p #confirm-text aria-live="assertive" {}
                label #confirm-time { "For how long" select name="minutes" {} }
                output.error {}
                .buttons { button.primary {} button type="button" data-close { "Cancel" } }
            }
        }
    };
    render_document(context, title, controls, main)
}

/// Renders `content` without the navigation or any status, since the request may be unauthorized.
pub(super) fn render_public_page(context: &RequestContext, title: &str, content: Markup) -> Markup {
    render_document(context, title, html! {}, content)
}

pub(crate) fn render_error_page(context: &RequestContext, error: &HttpError) -> Markup {
    let content = html! {
        section.card.narrow {
            h1 { "That did not work" }
            p { (capitalize_text(&error.to_string())) "." }
            p { a href="/" { "Back to the building" } }
        }
    };
    render_public_page(context, "Error", content)
}

fn render_document(context: &RequestContext, title: &str, header_controls: Markup, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" data-theme=(context.locale.theme) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title data-page=(title) { (title) " · Emberwatch" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/page.css";
                @for script in SCRIPTS { script type="module" src=(script) {} }
                noscript { meta http-equiv="refresh" content="4"; }
            }
            body {
                (PreEscaped(include_str!("../../page/symbols.svg")))
                header {
                    a.brand href="/" { img src="/icon.svg" alt="" width="24" height="24"; "Emberwatch" }
                    (header_controls)
                }
                main {
                    noscript { p.note { "Without JavaScript this page can only show, and not act." } }
                    (content)
                }
                #toast role="status" {}
                (render_footer(&context.locale))
            }
        }
    }
}

fn render_footer(locale: &Locale) -> Markup {
    html! {
        footer {
            label {
                "Unit"
                select data-cookie="unit" {
                    option value="c" { "°C" }
                    option value="f" selected[locale.is_fahrenheit] { "°F" }
                }
            }
            label {
                "Theme"
                select data-cookie="theme" {
                    @for theme in Locale::THEMES {
                        option value=(theme) selected[theme == locale.theme] { (capitalize_text(theme)) }
                    }
                }
            }
            p { "It adds to certified smoke and CO alarms, and never replaces them." }
        }
    }
}

fn render_navigation(context: &RequestContext) -> Markup {
    let current_path = match context.head.path.as_str() {
        "/zone" => "/",
        "/incident" => "/incidents",
        "/setup/entry" => "/setup",
        path => path,
    };
    let render_link = |path: &str, label: &str| {
        html! { a href=(path) aria-current=[(path == current_path).then_some("page")] { (label) } }
    };
    let has_peers = context.app.backend.lock_peers().is_enabled;
    let is_admin = context.has_role(Role::Admin);
    let can_log_in = context.user.is_none() && !is_admin;
    html! {
        nav aria-label="Pages" {
            (render_link("/", "Building"))
            @if has_peers { (render_link("/site", "Site")) }
            (render_link("/incidents", "Incidents"))
            (render_link("/devices", "Devices"))
            @if is_admin { (render_link("/setup", "Set-up")) }
            (render_link("/account", if can_log_in { "Log in" } else { "Account" }))
        }
    }
}
