use emberwatch_quantities::Quantity;

/// An independent physical indicator of fire. Sensors that measure the same phenomenon share one modality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modality {
    Smoke,
    Co,
    Heat,
    Gas,
}

impl Modality {
    pub const ALL: [Self; 4] = [Self::Smoke, Self::Co, Self::Heat, Self::Gas];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Smoke => "smoke",
            Self::Co => "CO",
            Self::Heat => "heat",
            Self::Gas => "gas",
        }
    }

    /// Returns the modality of `quantity`, or `None` if it is only displayed and not used for detection.
    pub fn from_quantity(quantity: Quantity) -> Option<Self> {
        use Quantity::*;
        match quantity {
            Pm1Ugm3 | Pm25Ugm3 | Pm10Ugm3 | ObscurationPctFt | TransmittancePct | IonizationDropPct => {
                Some(Self::Smoke)
            }
            CoPpm => Some(Self::Co),
            TemperatureC => Some(Self::Heat),
            TvocPpb | Eco2Ppm | GasResistanceOhm | H2Ppm | VocIndex => Some(Self::Gas),
            HumidityPct | PressureHpa | H2Raw | EthanolRaw | Nc05Cm3 | Nc1Cm3 | Nc25Cm3 | NoxIndex | Co2Ppm => None,
        }
    }
}

/// A bit set of modalities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModalitySet(u8);

impl ModalitySet {
    pub fn insert(&mut self, modality: Modality) {
        self.0 |= 1 << modality as u8;
    }

    pub fn contains(self, modality: Modality) -> bool {
        self.0 & (1 << modality as u8) != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<Modality> for ModalitySet {
    fn from_iter<I: IntoIterator<Item = Modality>>(modalities: I) -> Self {
        Self(modalities.into_iter().fold(0, |bits, modality| bits | 1 << modality as u8))
    }
}
