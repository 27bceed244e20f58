use emberwatch_quantities::Quantity;

/// A type of I2C sensor. Each variant also covers the parts that use the same protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chip {
    Sps30,
    Sgp30,
    Sht31,
    Sht4x,
    Bme680,
    Bmp390,
    Tmp105,
    Ads1115,
}

impl Chip {
    pub const ALL: [Self; 8] =
        [Self::Sps30, Self::Sgp30, Self::Sht31, Self::Sht4x, Self::Bme680, Self::Bmp390, Self::Tmp105, Self::Ads1115];

    pub fn name(self) -> &'static str {
        self.get_part_names()[0]
    }

    /// Returns the chip that covers the part `name`, ignoring case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|chip| chip.get_part_names().iter().any(|part_name| part_name.eq_ignore_ascii_case(name)))
    }

    /// Returns the canonical name, followed by the names of the compatible parts.
    fn get_part_names(self) -> &'static [&'static str] {
        match self {
            Self::Sps30 => &["sps30"],
            Self::Sgp30 => &["sgp30"],
            Self::Sht31 => &["sht31", "sht30", "sht35"],
            Self::Sht4x => &["sht4x", "sht40", "sht41", "sht45"],
            Self::Bme680 => &["bme680", "bme688"],
            Self::Bmp390 => &["bmp390", "bmp388"],
            Self::Tmp105 => &["tmp105", "lm75"],
            Self::Ads1115 => &["ads1115"],
        }
    }

    /// Returns the I2C addresses that the chip can have.
    pub fn get_addresses(self) -> &'static [u8] {
        match self {
            Self::Sps30 => &[0x69],
            Self::Sgp30 => &[0x58],
            Self::Sht31 => &[0x44, 0x45],
            Self::Sht4x => &[0x44, 0x45, 0x46],
            Self::Bme680 | Self::Bmp390 => &[0x76, 0x77],
            Self::Tmp105 => &[0x48, 0x49, 0x4A, 0x4B, 0x4C, 0x4D, 0x4E, 0x4F],
            Self::Ads1115 => &[0x48, 0x49, 0x4A, 0x4B],
        }
    }

    /// Returns the quantities that the chip measures. It is empty for the ADS1115, whose scales define them.
    pub fn get_quantities(self) -> &'static [Quantity] {
        use Quantity::*;
        match self {
            Self::Sps30 => &[Pm1Ugm3, Pm25Ugm3, Pm10Ugm3, Nc05Cm3, Nc1Cm3, Nc25Cm3],
            Self::Sgp30 => &[TvocPpb, Eco2Ppm, H2Raw, EthanolRaw],
            Self::Sht31 | Self::Sht4x => &[TemperatureC, HumidityPct],
            Self::Bme680 => &[TemperatureC, HumidityPct, PressureHpa, GasResistanceOhm],
            Self::Bmp390 => &[TemperatureC, PressureHpa],
            Self::Tmp105 => &[TemperatureC],
            Self::Ads1115 => &[],
        }
    }

    /// Of two chips that measure the same quantity, the one with the lower rank is preferred.
    pub(super) fn get_preference_rank(self) -> u8 {
        match self {
            Self::Sps30 | Self::Sgp30 | Self::Sht4x => 0,
            Self::Sht31 => 1,
            Self::Bmp390 => 2,
            // Its resolution is 0.5 °C.
            Self::Tmp105 => 3,
            // Its gas heater warms its thermometer.
            Self::Bme680 => 4,
            Self::Ads1115 => 5,
        }
    }
}
