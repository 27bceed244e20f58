//! The report of `evolve`.

use emberwatch_chart::Chart;

use super::document::{Block, Report};
use super::evaluation::add_row_metrics;
use super::evaluation_charts::build_curve_charts;
use super::format::format_number;
use crate::score::RowMetrics;
use crate::symbolic::{ClassStatistics, Dataset, DatasetSummary, Draw, GateOutcome, HyperparameterSearch};

const CROSS_VALIDATION_NAME: &str = "cross-validation";
const TEST_SET_NAME: &str = "test set";

pub fn build_report(dataset: &Dataset, summary: &DatasetSummary, search: &HyperparameterSearch) -> Report {
    let mut report = Report::new("Emberwatch evolution");
    for note in &dataset.notes {
        report.add_text(note);
    }
    add_class_statistics(&mut report, summary);
    add_correlations(&mut report, summary);
    add_draws(&mut report, search);

    let best = search.get_best_draw();
    let metrics_heading = format!("Draw {}, cut at a risk of 0.5", search.best_index + 1);
    add_row_metrics(&mut report, &metrics_heading, &list_named_metrics(best));
    let formula_heading = format!("Its formula: {} nodes, {}", best.node_count, describe_outcome(best.outcome));
    report.blocks.push(Block::Heading(formula_heading));
    report.blocks.push(Block::Code(best.formula.display_text(&dataset.input_names).to_string()));
    report.add_charts("The search", vec![build_pareto_chart(search), build_loss_chart(best)]);

    // The curves show only rows that the formula was not fitted on.
    if let Some(metrics) = &best.test {
        report.add_charts(&format!("Curves: {TEST_SET_NAME}"), build_curve_charts(metrics));
    } else if let Some(metrics) = &best.cross_validation {
        report.add_charts(&format!("Curves: {CROSS_VALIDATION_NAME}"), build_curve_charts(metrics));
    }
    report
}

/// Returns the metrics of `draw` on each set that it has, with the name of that set.
fn list_named_metrics(draw: &Draw) -> Vec<(String, RowMetrics)> {
    let mut named_metrics = Vec::new();
    if let Some(metrics) = &draw.cross_validation {
        named_metrics.push((CROSS_VALIDATION_NAME.to_owned(), metrics.clone()));
    }
    named_metrics.push(("training set (fitted)".to_owned(), draw.train.clone()));
    if let Some(metrics) = &draw.test {
        named_metrics.push((TEST_SET_NAME.to_owned(), metrics.clone()));
        named_metrics.push(("all rows (some fitted)".to_owned(), draw.all_rows.clone()));
    }
    named_metrics
}

fn describe_outcome(outcome: GateOutcome) -> &'static str {
    match outcome {
        GateOutcome::Interrupted => "cut short",
        GateOutcome::FailedCrossValidation => "failed the cross-validation gate",
        GateOutcome::FailedTest => "failed the test gate",
        GateOutcome::Untested => "not tested",
        GateOutcome::Accepted => "accepted",
    }
}

fn add_class_statistics(report: &mut Report, summary: &DatasetSummary) {
    let [negative_count, positive_count] = summary.class_weights.map(|weight| format_number(weight, 0));
    let heading = format!("Inputs by class: {negative_count} rows without fire (0) and {positive_count} with (1)");
    let header = ["input", "mean 0", "deviation 0", "min 0", "max 0", "mean 1", "deviation 1", "min 1", "max 1"];
    let rows = summary.inputs.iter().map(|input| {
        let [mean_0, deviation_0, min_0, max_0] = format_statistics(&input.by_class[0]);
        let [mean_1, deviation_1, min_1, max_1] = format_statistics(&input.by_class[1]);
        [input.name.clone(), mean_0, deviation_0, min_0, max_0, mean_1, deviation_1, min_1, max_1]
    });
    report.add_table(&heading, header, rows);
}

/// Formats each statistic with four significant digits, limited to between 0 and 4 decimal places.
fn format_statistics(statistics: &ClassStatistics) -> [String; 4] {
    [statistics.mean, statistics.deviation, statistics.min, statistics.max].map(|value| {
        let decimal_places = (3.0 - value.abs().log10().floor()).clamp(0.0, 4.0);
        format_number(value, decimal_places as usize)
    })
}

fn add_correlations(report: &mut Report, summary: &DatasetSummary) {
    let mut header = vec!["input".to_owned(), "label".to_owned()];
    header.extend((1..=summary.inputs[0].correlations.len()).map(|input_number| input_number.to_string()));
    let mut table = vec![header];
    for (input_number, input) in (1..).zip(&summary.inputs) {
        let mut row = vec![format!("{input_number} {}", input.name), format_number(input.correlation_with_label, 2)];
        row.extend(input.correlations.iter().map(|correlation| format_number(*correlation, 2)));
        table.push(row);
    }
    report.blocks.push(Block::Heading("Pearson correlations".into()));
    report.blocks.push(Block::Table(table));
}

fn add_draws(report: &mut Report, search: &HyperparameterSearch) {
    let header = ["draw", "population", "generations", "tournament", "crossover", "parsimony", "quality", "nodes", ""];
    let rows = search.draws.iter().enumerate().map(|(index, draw)| {
        [
            (index + 1).to_string(),
            draw.hyperparameters.population_size.to_string(),
            draw.history.len().to_string(),
            draw.hyperparameters.tournament_size.to_string(),
            format_number(draw.hyperparameters.crossover_rate, 3),
            format!("{:.1e}", draw.hyperparameters.parsimony_coefficient),
            format_number(draw.compute_quality(), 4),
            draw.node_count.to_string(),
            describe_outcome(draw.outcome).into(),
        ]
    });
    report.add_table("Draws (quality is the mean of accuracy, ROC-AUC, precision, recall and F1)", header, rows);
}

/// Plots accuracy against node count for the Pareto fronts of all draws.
fn build_pareto_chart(search: &HyperparameterSearch) -> Chart {
    let mut chart =
        Chart::new("Accuracy against length: fitted rows in grey, the test set in blue", "nodes", "accuracy");
    for point in search.draws.iter().flat_map(|draw| &draw.pareto_front) {
        let node_count = point.node_count as f64;
        chart.markers.push(((node_count, point.train_accuracy), Chart::SECONDARY_COLOUR));
        if let Some(test_accuracy) = point.test_accuracy {
            chart.markers.push(((node_count, test_accuracy), Chart::PRIMARY_COLOUR));
        }
    }
    let max_node_count = chart.markers.iter().map(|((node_count, _), _)| *node_count).fold(1.0, f64::max);
    let min_accuracy = chart.markers.iter().map(|((_, accuracy), _)| *accuracy).fold(0.999, f64::min);
    let accuracy_span = 1.0 - min_accuracy;
    chart.x_axis.1 = 0.0..1.05 * max_node_count;
    chart.y_axis.1 = 1.0 - 1.05 * accuracy_span..1.0 + 0.05 * accuracy_span;
    chart
}

/// Plots the minimum loss of each generation of `draw`.
fn build_loss_chart(draw: &Draw) -> Chart {
    let points: Vec<(f64, f64)> =
        (1..).zip(&draw.history).map(|(generation, stats)| (generation.into(), stats.min_loss)).collect();
    let max_loss = points.iter().map(|(_, loss)| *loss).fold(0.001, f64::max);
    let mut chart = Chart::new("The least loss in each generation", "generation", "log loss");
    chart.x_axis.1 = 0.0..points.len() as f64;
    chart.y_axis.1 = 0.0..max_loss;
    chart.with_line(points, Chart::PRIMARY_COLOUR)
}
