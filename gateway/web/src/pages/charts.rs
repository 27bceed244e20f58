//! Renders a zone's history as SVG charts, at the width that the browser requests.

use std::ops::Range;

use emberwatch_chart::{Chart, Colour};
use emberwatch_core::{StateThresholds, format_duration};
use emberwatch_quantities::Quantity;
use jiff::{Timestamp, ToSpan};
use maud::{Markup, PreEscaped, html};
use serde::Deserialize;
use serde_json::Value;

use crate::history::{History, HistoryQuery, Series, TimeRange, is_decreasing_in_fire, read_history};
use crate::http::{HttpError, HttpResult, RequestContext};
use crate::locale::{Locale, QuantityDescription};

/// charts.css selects the line by this colour, to restyle it for the theme.
const LINE_COLOUR: Colour = Chart::PRIMARY_COLOUR;
const MIN_WIDTH_PX: u32 = 240;
const MAX_WIDTH_PX: u32 = 4000;
const MIN_COLUMN_WIDTH_PX: u32 = 420;
const COLUMN_GAP_PX: u32 = 16;
const PADDING_PX: u32 = 18;
const MIN_TICK_SPACING_PX: u32 = 75;
/// A tick that is closer to the right edge would have its label clipped.
const MIN_TICK_MARGIN_PX: f64 = 12.0;
/// A line continues across one empty step, which is only aliasing between the log's period and the step.
const MAX_JOINED_STEPS: f64 = 2.0;

#[derive(Deserialize)]
struct WidthQuery {
    width: u32,
}

pub(super) fn render_charts(context: &RequestContext) -> HttpResult<Markup> {
    let query: HistoryQuery = context.parse_query()?;
    let width = context.parse_query::<WidthQuery>()?.width.clamp(MIN_WIDTH_PX, MAX_WIDTH_PX);
    let history = read_history(context, &query)?;
    let Some(model_info) = context.app.backend.get_model_info(&query.zone)? else {
        return Err(HttpError::ZoneNotFound { name: query.zone });
    };
    let renderer = ChartRenderer { locale: &context.locale, history: &history, range: query.range };
    let column_count = (width / MIN_COLUMN_WIDTH_PX).clamp(1, 2);
    let column_width = (width + COLUMN_GAP_PX) / column_count - COLUMN_GAP_PX;
    let is_single_node = history.channels.iter().all(|series| series.node == history.channels[0].node);
    let mut channels: Vec<&Series> = history.channels.iter().collect();
    channels.sort_by_key(|series| (&series.node, Quantity::from_name(&series.label)));
    Ok(html! {
        .charts data-times=(renderer.format_step_times()) data-columns=(column_count) {
            (renderer.render_risk_chart(model_info.thresholds, width)?)
            @for series in channels { (renderer.render_channel_chart(series, is_single_node, column_width)?) }
        }
        p.note {
            "Each point is the worst value in " (format_duration(history.step_s as u64)) ". "
            "A gap is a time without readings."
        }
    })
}

struct ChartRenderer<'a> {
    locale: &'a Locale,
    history: &'a History,
    range: TimeRange,
}

impl ChartRenderer<'_> {
    fn get_step_time(&self, step_index: usize) -> Timestamp {
        Timestamp::from_second(self.history.start_s + step_index as i64 * self.history.step_s).unwrap_or_default()
    }

    /// Returns a JSON array with the local start time of each step.
    fn format_step_times(&self) -> Value {
        let format = if self.range == TimeRange::TenMinutes { "%H:%M:%S" } else { "%a %-d %b, %H:%M" };
        (0..self.history.risk.len()).map(|index| self.locale.format_time(self.get_step_time(index), format)).collect()
    }

    fn render_risk_chart(&self, thresholds: StateThresholds, width: u32) -> HttpResult<Markup> {
        let watch = 100.0 * f64::from(thresholds.watch);
        let warning = 100.0 * f64::from(thresholds.warning);
        let critical = 100.0 * f64::from(thresholds.critical);
        let y_bands = vec![
            (watch..warning, (234, 179, 8), "Watch"),
            (warning..critical, (249, 115, 22), "Warning"),
            (critical..100.0, (220, 38, 38), "Critical"),
        ];
        let chart = Chart { y_bands, y_axis: ("", 0.0..100.0), size: (width, 240), ..Chart::new("Risk, %", "", "") };
        let to_percent = |risk: f32| (100.0 * f64::from(risk)).floor();
        self.render_figure(chart, &self.history.risk, to_percent, |risk| format!("{}%", to_percent(risk)))
    }

    fn render_channel_chart(&self, series: &Series, is_single_node: bool, width: u32) -> HttpResult<Markup> {
        let Series { node, label, values } = series;
        let QuantityDescription { name, unit } = self.locale.describe_quantity(label);
        let mut title_parts = vec![name, unit, if is_single_node { "" } else { node }];
        title_parts.retain(|part| !part.is_empty());
        let y_axis = ("", self.compute_y_range(series));
        let chart = Chart { y_axis, size: (width, 160), ..Chart::new(&title_parts.join(", "), "", "") };
        let convert_value = |value| self.locale.convert_reading(label, value);
        self.render_figure(chart, values, convert_value, |value| self.locale.format_reading(label, value))
    }

    /// The range has a minimum size for each quantity, so that sensor noise does not fill the chart.
    fn compute_y_range(&self, Series { label, values, .. }: &Series) -> Range<f64> {
        let converted = values.iter().flatten().map(|value| self.locale.convert_reading(label, *value));
        let min = converted.clone().reduce(f64::min).unwrap_or(0.0);
        let max = converted.reduce(f64::max).unwrap_or(1.0);
        match Quantity::from_name(label) {
            Some(Quantity::TemperatureC | Quantity::PressureHpa) => min - 2.0..max + 2.0,
            _ if is_decreasing_in_fire(label) => 0.0..1.1 * max.max(1.0),
            Some(Quantity::ObscurationPctFt) => min.min(0.0)..1.1 * max.max(0.5),
            Some(Quantity::CoPpm | Quantity::H2Ppm | Quantity::IonizationDropPct) => min.min(0.0)..1.1 * max.max(10.0),
            _ => min.min(0.0)..1.1 * max.max(100.0),
        }
    }

    /// `convert_value` gives a value's y coordinate, and `format_value` the text that the cursor shows for it.
    fn render_figure(
        &self,
        mut chart: Chart,
        values: &[Option<f32>],
        convert_value: impl Fn(f32) -> f64,
        format_value: impl Fn(f32) -> String,
    ) -> HttpResult<Markup> {
        chart.size.0 -= PADDING_PX;
        chart.x_axis = ("", 0.0..(values.len() - 1) as f64);
        chart.x_ticks = self.compute_ticks(chart.size.0);
        let points: Vec<(f64, f64)> =
            (0..).zip(values).filter_map(|(index, value)| Some((f64::from(index), convert_value((*value)?)))).collect();
        for segment in points.chunk_by(|(previous_x, _), (next_x, _)| next_x - previous_x <= MAX_JOINED_STEPS) {
            match segment {
                [point] => chart.markers.push((*point, LINE_COLOUR)),
                _ => chart.lines.push((segment.into(), LINE_COLOUR)),
            }
        }
        let rendered = chart.render_svg()?;
        let formatted_values: Value = values.iter().map(|value| value.map(&format_value)).collect();
        Ok(html! {
            figure.card
                id={ "chart-" (chart.title) }
                tabindex="0"
                data-values=(formatted_values)
                data-left=(rendered.x_pixel_range.start)
                data-right=(rendered.x_pixel_range.end)
            {
                figcaption { b { (chart.title) } output {} }
                .plot aria-hidden="true" { (PreEscaped(rendered.svg)) }
            }
        })
    }

    /// Returns the x coordinate and label of as many round local times as fit in `width`.
    fn compute_ticks(&self, width: u32) -> Vec<(f64, String)> {
        let (interval, format) = match self.range {
            TimeRange::TenMinutes => (1.minutes(), "%H:%M"),
            TimeRange::Hour => (10.minutes(), "%H:%M"),
            TimeRange::Day => (3.hours(), "%H:%M"),
            TimeRange::Week => (1.days(), "%a"),
            TimeRange::Month => (1.days(), "%-d %b"),
            TimeRange::Year => (1.months(), "%b"),
        };
        let time_zone = &self.locale.time_zone;
        let last_index = self.history.risk.len() - 1;
        let start = self.get_step_time(0);
        let end = self.get_step_time(last_index);
        let start_date = start.to_zoned_datetime(time_zone.clone()).date();
        let origin = if self.range == TimeRange::Year { start_date.first_of_month() } else { start_date };
        // The ticks are numbered from `origin`, so that the same ones stay selected as the time range moves.
        let candidates: Vec<(usize, Timestamp)> = origin
            .at(0, 0, 0, 0)
            .series(interval)
            .filter_map(|local_time| time_zone.to_timestamp(local_time).ok())
            .enumerate()
            .skip_while(|(_, time)| *time < start)
            .take_while(|(_, time)| *time < end)
            .collect();
        let max_tick_count = (width / MIN_TICK_SPACING_PX).max(1) as usize;
        let stride = candidates.len().div_ceil(max_tick_count).max(1);
        let max_x = last_index as f64;
        let mut ticks = Vec::new();
        for (index, time) in candidates {
            let x = (time.as_second() - self.history.start_s) as f64 / self.history.step_s as f64;
            if index % stride == 0 && (max_x - x) * f64::from(width) > MIN_TICK_MARGIN_PX * max_x {
                ticks.push((x, self.locale.format_time(time, format)));
            }
        }
        ticks
    }
}
