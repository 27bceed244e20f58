//! The HTML pages. Their maud templates escape all interpolated text.

mod account;
mod actions;
mod assets;
mod banner;
mod building;
mod charts;
mod choices;
mod devices;
mod entries;
mod entry_form;
mod headline;
mod incidents;
mod layout;
mod live;
mod setup;
mod tone;
mod widgets;
mod zone;
mod zone_page;

pub(crate) use account::render_login_page;
use emberwatch_auth::Role;
pub(crate) use layout::render_error_page;
use layout::render_page;
pub(crate) use live::LIVE_PATH;
use maud::html;

use crate::blocking::ConcurrencyGroup;
use crate::http::Route;

pub(crate) fn build_routes() -> Vec<Route> {
    let viewer = Some(Role::Viewer);
    let admin = Some(Role::Admin);
    let mut routes = vec![
        // The whole content of these three pages is in the live region.
        Route::new_html("/", viewer, |context| Ok(render_page(context, "Building", html! {}))),
        Route::new_html("/site", viewer, |context| Ok(render_page(context, "Site", html! {}))),
        Route::new_html("/devices", viewer, |context| Ok(render_page(context, "Devices", html! {}))),
        Route::new_html("/zone", viewer, zone_page::render_zone_page),
        Route::new_html("/charts", viewer, charts::render_charts).with_concurrency_group(ConcurrencyGroup::Log),
        Route::new_html("/incidents", viewer, incidents::render_list_page)
            .with_concurrency_group(ConcurrencyGroup::Log),
        Route::new_html("/incident", viewer, incidents::render_incident_page)
            .with_concurrency_group(ConcurrencyGroup::Log),
        Route::new_html("/setup", admin, setup::render_setup_page),
        Route::new_html("/setup/entry", admin, entry_form::render_entry_page),
        Route::new_html("/account", None, |context| Ok(account::render_account_page(context))),
        Route::new(LIVE_PATH, viewer, live::stream_live_region),
    ];
    routes.extend(assets::build_routes());
    routes
}
