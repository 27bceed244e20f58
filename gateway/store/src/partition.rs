use serde::{Deserialize, Serialize};

/// A category of records, with its own directory of segments and its own retention. The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Partition {
    Events,
    Minutes,
    Readings,
    /// The readings of incidents, which never expire.
    Incidents,
    /// Minutes rolled up by hour, for long charts.
    Hours,
    /// Minutes rolled up by day.
    Days,
}

impl Partition {
    /// In declaration order. A record only ever moves to a later partition.
    pub const ALL: [Self; 6] = [Self::Events, Self::Minutes, Self::Readings, Self::Incidents, Self::Hours, Self::Days];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Events => "events",
            Self::Minutes => "minutes",
            Self::Readings => "readings",
            Self::Incidents => "incidents",
            Self::Hours => "hours",
            Self::Days => "days",
        }
    }

    /// Returns `None` for a partition that does not hold rollups.
    pub fn get_rollup_period(self) -> Option<RollupPeriod> {
        RollupPeriod::ALL.into_iter().find(|period| period.to_partition() == self)
    }
}

/// The longest period that one rollup record covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RollupPeriod {
    Hour,
    Day,
}

impl RollupPeriod {
    pub const ALL: [Self; 2] = [Self::Hour, Self::Day];

    pub fn as_secs(self) -> i64 {
        match self {
            Self::Hour => 3600,
            Self::Day => 86_400,
        }
    }

    pub(crate) fn to_partition(self) -> Partition {
        match self {
            Self::Hour => Partition::Hours,
            Self::Day => Partition::Days,
        }
    }
}
