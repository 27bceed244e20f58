use crate::column_role::ColumnMapping;
use crate::number::DecimalMark;
use crate::time::DateOrder;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub mappings: Vec<ColumnMapping>,
    /// Inferred from the data if `None`.
    pub decimal_mark: Option<DecimalMark>,
    /// Inferred from the data if `None`.
    pub date_order: Option<DateOrder>,
    /// Whether to parse the alarm columns. They are labels for training; detection never reads them.
    pub include_alarms: bool,
}
