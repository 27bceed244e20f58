//! The live region: the part of each page that is rendered again, and streamed, for every new status.

use std::collections::HashMap;

use emberwatch_core::{ModelInput, Status};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::Value;
use warp::reply::Response;

use super::widgets::build_url;
use super::{banner, building, devices, zone};
use crate::http::{HttpResult, RequestContext, stream_status};

pub(crate) const LIVE_PATH: &str = "/live";

#[derive(Deserialize)]
struct LiveQuery {
    path: String,
    #[serde(default)]
    name: String,
}

pub(super) struct LiveRegion {
    page_path: String,
    /// The page's `name` parameter. Only the zone page uses it.
    zone_name: String,
    /// The inputs of that zone's model.
    model_inputs: Vec<ModelInput>,
}

impl LiveRegion {
    pub fn new(context: &RequestContext, page_path: String, zone_name: String) -> Self {
        let mut model_inputs = Vec::new();
        if page_path == "/zone"
            && let Ok(Some(model_info)) = context.app.backend.get_model_info(&zone_name)
        {
            model_inputs = model_info.inputs;
        }
        Self { page_path, zone_name, model_inputs }
    }

    pub fn build_stream_url(&self) -> String {
        build_url(LIVE_PATH, &[("path", &self.page_path), ("name", &self.zone_name)])
    }

    pub fn render_status(&self, context: &RequestContext, status: &Status) -> Markup {
        if self.page_path == "/site" {
            let site_status = context.app.build_site_status(status);
            let context = RequestContext { is_site_view: true, ..context.clone() };
            return html! {
                (banner::render_banner(&context, &site_status, true))
                (building::render_building(&context, &site_status))
            };
        }
        html! {
            (banner::render_banner(context, status, self.page_path == "/"))
            @match self.page_path.as_str() {
                "/" => (building::render_building(context, status)),
                "/zone" => (zone::render_zone(context, status, &self.zone_name, &self.model_inputs)),
                "/devices" => (devices::render_devices(context, status)),
                _ => {}
            }
        }
    }
}

pub(super) fn stream_live_region(context: &RequestContext) -> HttpResult<Response> {
    let LiveQuery { path, name } = context.parse_query()?;
    let region = LiveRegion::new(context, path, name);
    let mut encoder = DeltaEncoder::default();
    Ok(stream_status(context, move |context, status| {
        Some(encoder.encode_html(&region.render_status(context, status).into_string()))
    }))
}

/// Encodes HTML as a JSON array of fragments. A fragment that was in the previous array is sent as its index there.
#[derive(Default)]
struct DeltaEncoder {
    previous_indices: HashMap<String, usize>,
}

impl DeltaEncoder {
    fn encode_html(&mut self, html: &str) -> String {
        let fragments = html.split_inclusive("</article>");
        let encode_fragment =
            |fragment: &str| self.previous_indices.get(fragment).map_or(fragment.into(), |index| Value::from(*index));
        let encoded: Value = fragments.clone().map(encode_fragment).collect();
        self.previous_indices = fragments.map(String::from).zip(0..).collect();
        encoded.to_string()
    }
}
