//! The labelled rows on which programs are scored, stored by column in blocks of `BLOCK_ROWS` rows.

use emberwatch_formula::Term;

/// Large enough to amortise the dispatch of an instruction, and small enough for a tree's registers to stay in L1.
pub(crate) const BLOCK_ROWS: usize = 512;

/// One value for each row of a block.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Column(pub [f32; BLOCK_ROWS]);

impl Column {
    pub const ZERO: Self = Self([0.0; BLOCK_ROWS]);
}

pub struct FitnessCases {
    pub(crate) inputs: Vec<Term>,
    pub(crate) log_odds_offset: f32,
    pub(crate) row_count: usize,
    /// The standardised inputs, indexed by `block_index * inputs.len() + input_index`.
    pub(crate) values: Vec<Column>,
    /// One column for each block: -1 for a fire row and 1 otherwise. Multiplying the log-odds of fire by it gives the
    /// log-odds of the wrong label.
    pub(crate) label_signs: Vec<Column>,
    /// One column for each block. The rows that pad the last block have weight 0.
    pub(crate) weights: Vec<Column>,
}

impl FitnessCases {
    /// `inputs` holds one `Term::Input` for each column, in order, and `rows` yields `(values, is_fire, weight)`.
    /// The log-odds of fire are a program's value plus `log_odds_offset`.
    pub fn new<'a>(
        inputs: Vec<Term>,
        log_odds_offset: f32,
        rows: impl Iterator<Item = (&'a [f32], bool, f32)>,
    ) -> Self {
        let mut values = Vec::new();
        let mut label_signs = Vec::new();
        let mut weights = Vec::new();
        let mut row_count = 0;
        for (row, is_fire, weight) in rows {
            let block_index = row_count / BLOCK_ROWS;
            let row_index = row_count % BLOCK_ROWS;
            values.resize((block_index + 1) * inputs.len(), Column::ZERO);
            label_signs.resize(block_index + 1, Column::ZERO);
            weights.resize(block_index + 1, Column::ZERO);
            for (column, input) in values[block_index * inputs.len()..].iter_mut().zip(&inputs) {
                column.0[row_index] = input.evaluate_leaf(row);
            }
            label_signs[block_index].0[row_index] = if is_fire { -1.0 } else { 1.0 };
            weights[block_index].0[row_index] = weight;
            row_count += 1;
        }
        Self { inputs, log_odds_offset, row_count, values, label_signs, weights }
    }
}
