//! Progress bars for long computations.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

/// Creates a progress bar on stderr. It is drawn only if stderr is a terminal.
pub fn create_bar(label: &'static str, step_count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg:24} {bar:32} {pos}/{len}  {elapsed}");
    let bar = ProgressBar::new(step_count as u64).with_style(style.unwrap_or(ProgressStyle::default_bar()));
    bar.with_message(label).with_finish(ProgressFinish::AndClear)
}

/// Applies `function` to `items` on all cores while showing a progress bar. The results keep the order of `items`.
pub(crate) fn map_in_parallel<T: Sync, U: Send, C: FromParallelIterator<U>>(
    label: &'static str,
    items: &[T],
    function: impl Fn(&T) -> U + Sync,
) -> C {
    let bar = create_bar(label, items.len());
    let process_item = |item: &T| {
        let result = function(item);
        bar.inc(1);
        result
    };
    items.par_iter().with_max_len(1).map(process_item).collect()
}
