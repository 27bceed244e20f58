//! The style sheet, scripts and icon, which are embedded in the binary.

use crate::http::Route;

const STYLE_SHEET: &str = concat!(
    include_str!("../../page/style/theme.css"),
    include_str!("../../page/style/controls.css"),
    include_str!("../../page/style/frame.css"),
    include_str!("../../page/style/banner.css"),
    include_str!("../../page/style/cards.css"),
    include_str!("../../page/style/charts.css")
);
const JAVASCRIPT: &str = "text/javascript";

pub(super) fn build_routes() -> Vec<Route> {
    vec![
        build_asset_route("/page.css", "text/css", STYLE_SHEET),
        build_asset_route("/actions.js", JAVASCRIPT, include_str!("../../page/actions.js")),
        build_asset_route("/charts.js", JAVASCRIPT, include_str!("../../page/charts.js")),
        build_asset_route("/dom.js", JAVASCRIPT, include_str!("../../page/dom.js")),
        build_asset_route("/live.js", JAVASCRIPT, include_str!("../../page/live.js")),
        build_asset_route("/preferences.js", JAVASCRIPT, include_str!("../../page/preferences.js")),
        build_asset_route("/sound.js", JAVASCRIPT, include_str!("../../page/sound.js")),
        build_asset_route("/icon.svg", "image/svg+xml", include_str!("../../page/icon.svg")),
    ]
}

fn build_asset_route(path: &str, media_type: &'static str, content: &'static str) -> Route {
    Route::new_text(path, None, media_type, move |_| Ok(content.to_owned()))
}
