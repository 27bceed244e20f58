//! The static part of a zone's page: the time range selector and the container that charts.js fills.

use maud::{Markup, html};
use serde::Deserialize;

use super::layout::render_page;
use super::widgets::build_url;
use crate::history::TimeRange;
use crate::http::{HttpError, HttpResult, RequestContext};

const MAX_REFRESH_INTERVAL_S: i64 = 600;

#[derive(Deserialize)]
struct ZoneQuery {
    name: String,
    #[serde(default)]
    range: TimeRange,
}

pub(super) fn render_zone_page(context: &RequestContext) -> HttpResult<Markup> {
    let ZoneQuery { name, range: selected_range } = context.parse_query()?;
    if context.app.backend.get_model_info(&name)?.is_none() {
        return Err(HttpError::ZoneNotFound { name });
    }
    let charts_url = build_url("/charts", &[("zone", &name), ("range", &format_range_parameter(selected_range))]);
    let refresh_interval_s = selected_range.get_resolution().step_s.min(MAX_REFRESH_INTERVAL_S);
    let content = html! {
        section {
            .title {
                h2 { "History" }
                nav.choices aria-label="Time shown" {
                    @for range in TimeRange::ALL {
                        @let url = build_url("/zone", &[("name", &name), ("range", &format_range_parameter(range))]);
                        a href=(url) aria-current=[(range == selected_range).then_some("true")] {
                            (get_range_label(range))
                        }
                    }
                }
            }
            #charts data-source=(charts_url) data-refresh-interval-s=(refresh_interval_s) { p.note { "Loading…" } }
        }
    };
    Ok(render_page(context, &name, content))
}

fn format_range_parameter(range: TimeRange) -> String {
    serde_json::to_value(range).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}

fn get_range_label(range: TimeRange) -> &'static str {
    match range {
        TimeRange::TenMinutes => "10 min",
        TimeRange::Hour => "Hour",
        TimeRange::Day => "Day",
        TimeRange::Week => "Week",
        TimeRange::Month => "Month",
        TimeRange::Year => "Year",
    }
}
