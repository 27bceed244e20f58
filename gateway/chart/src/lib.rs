//! Renders small SVG charts with plotters.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const FONT: (&str, i32) = ("sans-serif", 14);
const GRID_OPACITY: f64 = 0.08;
const Y_BAND_OPACITY: f64 = 0.18;

/// Red, green and blue.
pub type Colour = (u8, u8, u8);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct RenderError(#[from] DrawingAreaErrorKind<std::io::Error>);

/// Only `title` may contain user input: it is not part of the SVG, and the caller renders it as HTML.
pub struct Chart {
    pub title: String,
    /// The width and the height in pixels.
    pub size: (u32, u32),
    /// The position and the label of each tick. If there are none, ticks are generated at round numbers.
    pub x_ticks: Vec<(f64, String)>,
    /// Translucent bands across the full width: the y range, the colour and the label of each.
    pub y_bands: Vec<(Range<f64>, Colour, &'static str)>,
    /// The axis label and the range.
    pub x_axis: (&'static str, Range<f64>),
    /// The axis label and the range.
    pub y_axis: (&'static str, Range<f64>),
    /// Opaque bands across the full height: the x range and the colour of each.
    pub x_bands: Vec<(Range<f64>, Colour)>,
    /// The `(x, y)` points and the colour of each line.
    pub lines: Vec<(Vec<(f64, f64)>, Colour)>,
    /// The `(x, y)` position and the colour of each marker.
    pub markers: Vec<((f64, f64), Colour)>,
}

pub struct RenderedChart {
    pub svg: String,
    /// The horizontal pixel coordinates that the x axis spans.
    pub x_pixel_range: Range<i32>,
}

impl Chart {
    pub const PRIMARY_COLOUR: Colour = (24, 78, 160);
    pub const SECONDARY_COLOUR: Colour = (170, 170, 170);

    /// Creates an empty chart with both axes from 0 to 1.
    pub fn new(title: &str, x_label: &'static str, y_label: &'static str) -> Self {
        Self {
            title: title.into(),
            size: (368, 250),
            x_ticks: Vec::new(),
            y_bands: Vec::new(),
            x_axis: (x_label, 0.0..1.0),
            y_axis: (y_label, 0.0..1.01),
            x_bands: Vec::new(),
            lines: Vec::new(),
            markers: Vec::new(),
        }
    }

    pub fn with_line(mut self, points: Vec<(f64, f64)>, colour: Colour) -> Self {
        self.lines.push((points, colour));
        self
    }

    /// Renders the chart as an `<svg>` element for embedding in HTML.
    pub fn render_svg(&self) -> Result<RenderedChart, RenderError> {
        let mut svg = String::new();
        let x_pixel_range = self.draw_chart(&SVGBackend::with_string(&mut svg, self.size).into_drawing_area())?;
        // Inline SVG needs no namespace, and without it the page contains no external URL.
        Ok(RenderedChart { svg: svg.replace(r#" xmlns="http://www.w3.org/2000/svg""#, ""), x_pixel_range })
    }

    /// Draws all layers from back to front, and returns the pixel range of the x axis.
    fn draw_chart(&self, canvas: &Canvas) -> Result<Range<i32>, RenderError> {
        let (x_label, x_range) = self.x_axis.clone();
        let (_, y_range) = self.y_axis.clone();
        let mut plot = ChartBuilder::on(canvas)
            .margin(10)
            .x_label_area_size(if x_label.is_empty() { 16 } else { 36 })
            .y_label_area_size(52)
            .build_cartesian_2d(x_range, y_range)?;
        self.draw_bands(canvas, &mut plot)?;
        self.draw_axes(canvas, &mut plot)?;
        for (points, colour) in &self.lines {
            plot.draw_series(LineSeries::new(points.iter().copied(), to_rgb(*colour).stroke_width(2)))?;
        }
        plot.draw_series(self.markers.iter().map(|(point, colour)| Circle::new(*point, 3, to_rgb(*colour).filled())))?;
        canvas.present()?;
        let (x_pixel_range, _) = plot.plotting_area().get_pixel_range();
        Ok(x_pixel_range)
    }

    fn draw_bands(&self, canvas: &Canvas, plot: &mut Plot) -> Result<(), RenderError> {
        let (_, x_range) = &self.x_axis;
        let (_, y_range) = &self.y_axis;
        for (band, colour) in &self.x_bands {
            let corners = [(band.start, y_range.start), (band.end, y_range.end)];
            plot.draw_series([Rectangle::new(corners, to_rgb(*colour).filled())])?;
        }
        for (band, colour, label) in &self.y_bands {
            let corners = [(x_range.start, band.start), (x_range.end, band.end)];
            plot.draw_series([Rectangle::new(corners, to_rgb(*colour).mix(Y_BAND_OPACITY).filled())])?;
            let (left_px, middle_px) = plot.backend_coord(&(x_range.start, band.start.midpoint(band.end)));
            canvas.draw_text(label, &create_text_style(HPos::Left, VPos::Center), (left_px + 6, middle_px))?;
        }
        Ok(())
    }

    /// Draws the grid, the ticks and the axis labels.
    fn draw_axes(&self, canvas: &Canvas, plot: &mut Plot) -> Result<(), RenderError> {
        let (x_label, _) = self.x_axis;
        let (y_label, y_range) = self.y_axis.clone();
        let grid_colour = BLACK.mix(GRID_OPACITY);
        for (x, label) in &self.x_ticks {
            plot.draw_series(LineSeries::new([(*x, y_range.start), (*x, y_range.end)], grid_colour))?;
            let (x_px, bottom_px) = plot.backend_coord(&(*x, y_range.start));
            canvas.draw_text(label, &create_text_style(HPos::Center, VPos::Top), (x_px, bottom_px + 8))?;
        }
        plot.configure_mesh()
            .x_desc(x_label)
            .y_desc(y_label)
            .x_labels(if self.x_ticks.is_empty() { 6 } else { 0 })
            .y_labels(6)
            .max_light_lines(0)
            .label_style(FONT)
            .x_label_formatter(&format_tick)
            .y_label_formatter(&format_tick)
            .bold_line_style(grid_colour)
            .draw()?;
        Ok(())
    }
}

fn to_rgb((red, green, blue): Colour) -> RGBColor {
    RGBColor(red, green, blue)
}

fn create_text_style(horizontal: HPos, vertical: VPos) -> TextStyle<'static> {
    TextStyle::from(FONT).pos(Pos::new(horizontal, vertical))
}

/// Formats `value` with at most four decimal places.
fn format_tick(value: &f64) -> String {
    ((value * 1e4).round() / 1e4).to_string()
}
