use core::fmt;

macro_rules! define_quantities {
    ($($variant:ident $name:literal $plausible_range:expr;)*) => {
        /// A physical quantity that a sensor measures. Each name ends with the unit.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
        pub enum Quantity { $(#[serde(rename = $name)] $variant,)* }

        impl Quantity {
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant,)*];
            pub const COUNT: usize = [$($name,)*].len();

            /// The standard name, used as a CSV column, a text-line label and a JSON key.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Whether a healthy sensor could report `value`, with or without a fire.
            ///
            /// The upper bounds are far above any data sheet's range, because an over-range reading is a valid lower
            /// bound on the true value. The lower bounds allow for noise around a zeroed instrument.
            pub fn is_plausible(self, value: f32) -> bool {
                match self { $(Self::$variant => $plausible_range.contains(&value),)* }
            }
        }
    };
}

// A quantity's index is its code in the wire format, so add new quantities at the end.
define_quantities! {
    TemperatureC "temperature_c" -39.9..=1400.0;
    HumidityPct "humidity_pct" 0.0..=110.0;
    PressureHpa "pressure_hpa" 300.0..=1250.0;
    CoPpm "co_ppm" -50.0..=1e5;
    TvocPpb "tvoc_ppb" 0.0..=1e7;
    Eco2Ppm "eco2_ppm" 250.0..=1e6;
    H2Raw "h2_raw" 0.0..=65535.0;
    EthanolRaw "ethanol_raw" 0.0..=65535.0;
    GasResistanceOhm "gas_resistance_ohm" 1.0..=1e9;
    Pm1Ugm3 "pm1_0_ugm3" -50.0..=1e7;
    Pm25Ugm3 "pm2_5_ugm3" -50.0..=1e7;
    Pm10Ugm3 "pm10_ugm3" -50.0..=1e7;
    Nc05Cm3 "nc0_5_cm3" 0.0..=1e8;
    Nc1Cm3 "nc1_0_cm3" 0.0..=1e8;
    Nc25Cm3 "nc2_5_cm3" 0.0..=1e8;
    ObscurationPctFt "obscuration_pct_ft" -10.0..=1000.0;
    TransmittancePct "transmittance_pct" -10.0..=150.0;
    IonizationDropPct "ionization_drop_pct" -50.0..=150.0;
    H2Ppm "h2_ppm" -50.0..=1e6;
    VocIndex "voc_index" 0.0..=500.0;
    NoxIndex "nox_index" 0.0..=500.0;
    Co2Ppm "co2_ppm" 100.0..=1e6;
}

impl Quantity {
    /// Returns the quantity whose standard name is `name`, ignoring ASCII case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|quantity| quantity.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
