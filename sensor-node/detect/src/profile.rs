//! The kinds of room whose ordinary air resembles a fire.

use core::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::features::Modality;
use crate::limits::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Kitchen,
    Dusty,
    Bathroom,
    Garage,
    Boiler,
    Battery,
}

impl FromStr for Profile {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}

impl Profile {
    pub const ALL: [Self; 6] = [Self::Kitchen, Self::Dusty, Self::Bathroom, Self::Garage, Self::Boiler, Self::Battery];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Kitchen => "kitchen",
            Self::Dusty => "dusty",
            Self::Bathroom => "bathroom",
            Self::Garage => "garage",
            Self::Boiler => "boiler",
            Self::Battery => "battery",
        }
    }

    /// Returns the factor by which a rise in `modality` is divided before the model sees it.
    pub fn get_tolerance(self, modality: Modality) -> f32 {
        match (self, modality) {
            (Self::Kitchen | Self::Dusty, Modality::Smoke) | (Self::Kitchen, Modality::Gas) => 1.6,
            (Self::Kitchen, Modality::Co | Modality::Heat) | (Self::Boiler, Modality::Heat) => 1.3,
            _ => 1.0,
        }
    }

    /// Returns the temperature of the fixed limit on heat.
    pub fn get_heat_limit_c(self) -> f32 {
        if self == Self::Boiler { Limit::BOILER_HEAT_C } else { Limit::HEAT_C }
    }
}
