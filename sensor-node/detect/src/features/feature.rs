use super::modality::Modality;

macro_rules! define_features {
    ($($(#[$doc:meta])* $variant:ident $name:literal $modality:ident $reference_rise:literal;)*) => {
        /// An input to a model. Each feature is non-negative, and a larger value is always stronger evidence
        /// of fire. A zone can therefore fuse its nodes by taking the maximum.
        ///
        /// Stored models refer to features by name, so a changed definition requires a new name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($(#[$doc])* $variant,)* }

        impl Feature {
            pub const ALL: [Self; Self::COUNT] = [$(Self::$variant,)*];
            pub const COUNT: usize = [$($name,)*].len();

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn modality(self) -> Modality {
                match self { $(Self::$variant => Modality::$modality,)* }
            }

            /// The rise that is at least Watch. Dividing a rise by it gives the normalised level.
            pub const fn reference_rise(self) -> f32 {
                match self { $(Self::$variant => $reference_rise,)* }
            }
        }
    };
}

define_features! {
    /// The level above the baseline, smoothed over a few seconds.
    SmokeRise "smoke_rise_pct_ft" Smoke 0.6;
    /// The part of `SmokeRise` that has lasted about a minute.
    SmokeSustained "smoke_sustained_pct_ft" Smoke 0.6;
    IonizationRise "ionization_rise_pct" Smoke 6.0;
    CoRise "co_rise_ppm" Co 8.0;
    CoSustained "co_sustained_ppm" Co 8.0;
    TvocRise "tvoc_rise_ppb" Gas 10_000.0;
    Eco2Rise "eco2_rise_ppm" Gas 10_000.0;
    /// The temperature above its maximum in the 90 s window that ended 10 s ago. The next three use longer lags.
    HeatRise10s "heat_rise_10s_c" Heat 5.0;
    HeatRise20s "heat_rise_20s_c" Heat 5.0;
    HeatRise1min "heat_rise_1min_c" Heat 5.0;
    HeatRise5min "heat_rise_5min_c" Heat 5.0;

    /// The part of `SmokeRise` that neither mist nor coarse dust explains.
    FineSmoke "fine_smoke_pct_ft" Smoke 0.6;
    /// The part of `FineSmoke` that has lasted about a minute.
    FineSmokeSustained "fine_smoke_sustained_pct_ft" Smoke 0.6;
    /// The part of `FineSmoke` that has lasted about ten minutes.
    FineSmokePersistent "fine_smoke_persistent_pct_ft" Smoke 0.6;
    /// `FineSmokeSustained` above its ten-minute average. It is 0 for smoke that is steady or clearing.
    FineSmokeGrowth "fine_smoke_growth_pct_ft" Smoke 0.6;
    /// `CoSustained`, or less if a particle counter on the same node sees little smoke.
    CoWithSmoke "co_with_smoke_ppm" Co 8.0;
    /// CO above its ten-minute average, reduced in the same way.
    CoGrowthWithSmoke "co_growth_with_smoke_ppm" Co 8.0;
    /// The part of `TvocRise` that neither its recent trend nor a high baseline explains.
    TvocSurge "tvoc_surge_ppb" Gas 10_000.0;
    Eco2Surge "eco2_surge_ppm" Gas 10_000.0;
    /// The part of `HeatRise10s` that is neither a return to the room's recent temperature nor explained by steam. The
    /// next four use longer lags.
    HeatExcess10s "heat_excess_10s_c" Heat 5.0;
    HeatExcess20s "heat_excess_20s_c" Heat 5.0;
    HeatExcess1min "heat_excess_1min_c" Heat 5.0;
    HeatExcess5min "heat_excess_5min_c" Heat 5.0;
    HeatExcess15min "heat_excess_15min_c" Heat 5.0;
    /// The part of `HeatExcess5min` that lies above 20 °C. It is 0 while a cold room is heated.
    HeatExcessAbove20c "heat_excess_above_20_c" Heat 5.0;

    /// Only the fixed rules use the two hydrogen features, because no recorded fire has that quantity.
    H2Rise "h2_rise_ppm" Gas 90.0;
    H2Surge "h2_surge_ppm" Gas 90.0;
}

impl Feature {
    /// The features that each depend on one sensor alone.
    pub const RISES: [Self; 11] = {
        use Feature::*;
        [
            SmokeRise,
            SmokeSustained,
            IonizationRise,
            CoRise,
            CoSustained,
            TvocRise,
            Eco2Rise,
            HeatRise10s,
            HeatRise20s,
            HeatRise1min,
            HeatRise5min,
        ]
    };

    /// The features that put a rise in context, and the rises that have no counterpart among them.
    pub const CONTEXT: [Self; 16] = {
        use Feature::*;
        [
            FineSmoke,
            FineSmokeSustained,
            FineSmokePersistent,
            FineSmokeGrowth,
            IonizationRise,
            CoSustained,
            CoWithSmoke,
            CoGrowthWithSmoke,
            TvocSurge,
            Eco2Surge,
            HeatExcess10s,
            HeatExcess20s,
            HeatExcess1min,
            HeatExcess5min,
            HeatExcess15min,
            HeatExcessAbove20c,
        ]
    };

    /// Ignores ASCII case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|feature| feature.name().eq_ignore_ascii_case(name))
    }
}
