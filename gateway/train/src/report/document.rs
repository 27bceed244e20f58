//! The structure of a report, and its rendering as text (`Display`) and as HTML.

use std::fmt;

use emberwatch_chart::{Chart, RenderError};
use maud::{DOCTYPE, Markup, PreEscaped, html};

#[derive(Default)]
pub struct Report {
    /// Shown only in the HTML form.
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Text(String),
    /// Preformatted text, whose line breaks are kept.
    Code(String),
    /// The header row, followed by the data rows. The first column is left-aligned, and the others are right-aligned.
    Table(Vec<Vec<String>>),
    /// Shown only in the HTML form.
    Charts {
        heading: String,
        charts: Vec<Chart>,
    },
}

impl Report {
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn add_text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    /// Adds `heading` and a table, unless `rows` is empty.
    pub fn add_table<const N: usize>(
        &mut self,
        heading: &str,
        header: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let table: Vec<Vec<String>> = [header.map(String::from)].into_iter().chain(rows).map(Vec::from).collect();
        if table.len() > 1 {
            self.blocks.push(Block::Heading(heading.into()));
            self.blocks.push(Block::Table(table));
        }
    }

    /// Adds `heading` and `charts`, unless `charts` is empty.
    pub fn add_charts(&mut self, heading: &str, charts: Vec<Chart>) {
        if !charts.is_empty() {
            self.blocks.push(Block::Charts { heading: heading.into(), charts });
        }
    }

    pub fn render_html(&self) -> Result<String, RenderError> {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (self.title) }
                    style { (PreEscaped(include_str!("report.css"))) }
                }
                body {
                    h1 { (self.title) }
                    @for block in &self.blocks { (block.render_html()?) }
                }
            }
        };
        Ok(page.into_string())
    }
}

impl Block {
    fn render_html(&self) -> Result<Markup, RenderError> {
        Ok(match self {
            Self::Heading(heading) => html! { h2 { (heading) } },
            Self::Text(text) => html! { p { (text) } },
            Self::Code(text) => html! { pre { (text) } },
            Self::Table(table) => html! {
                table {
                    tr { @for name in &table[0] { th { (name) } } }
                    @for row in &table[1..] { tr { @for cell in row { td { (cell) } } } }
                }
            },
            Self::Charts { heading, charts } => html! {
                h2 { (heading) }
                @for chart in charts { figure { figcaption { (chart.title) } (PreEscaped(chart.render_svg()?.svg)) } }
            },
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for block in &self.blocks {
            match block {
                Block::Heading(heading) => writeln!(formatter, "\n{heading}")?,
                Block::Text(text) | Block::Code(text) => writeln!(formatter, "{text}")?,
                Block::Table(table) => write_table(formatter, table)?,
                Block::Charts { .. } => {}
            }
        }
        Ok(())
    }
}

fn write_table(formatter: &mut fmt::Formatter<'_>, table: &[Vec<String>]) -> fmt::Result {
    let widths: Vec<usize> = (0..table[0].len())
        .map(|column| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    for row in table {
        write!(formatter, "  {:width$}", row[0], width = widths[0])?;
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            write!(formatter, "  {cell:>width$}")?;
        }
        writeln!(formatter)?;
    }
    Ok(())
}
