//! Everyday events that resemble a fire, and the state that a zone may reach during each.
//!
//! No recording has these events with a full set of sensors. Their ranges are estimates, so every result from them
//! must be labelled as simulated.

use emberwatch_core::{Profile, State};
use emberwatch_quantities::Millis;
use rand::Rng;

use super::event_parameters::EventParameters;
use super::random::draw_logarithmic;
use super::sensor::SensorModel;
use crate::corpus::LabelledRecording;

const MIN_LEAD_IN_S: f32 = 60.0;
const MAX_LEAD_IN_S: f32 = 2400.0;
const SHORT_EVENT_INTERVAL: Millis = Millis::from_secs(1);
const LONG_EVENT_INTERVAL: Millis = Millis::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EverydayEvent {
    WinterDoor,
    ColdRoomHeated,
    FanHeater,
    Shower,
    GasHob,
    Toast,
    Searing,
    CarStart,
    CarStartWithDoor,
    BoilerRoom,
    HeavyDust,
    OutdoorSmoke,
    GasSensorDrift,
    BatteryVenting,
    /// An oven door, a hair dryer or a breath, or a thermometer's own glitch.
    WarmDraught,
}

/// The behaviour that is expected during an event in a zone with the profile for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProfileExpectation {
    pub profile: Profile,
    pub max_state: State,
    /// With `Some`, the zone must reach `max_state` within this time from the onset.
    pub deadline: Option<Millis>,
}

/// The true air of one random instance of an event.
#[derive(Clone, Debug)]
pub struct EventDraw {
    /// A background recording with PM2.5, PM10, CO, TVOC, temperature and humidity. Sensor drift may add eCO2.
    pub air: LabelledRecording,
    /// The end of the lead-in, during which the air is constant.
    pub onset: Millis,
    /// The time at which the source of the event stops.
    pub decay_start: Millis,
}

impl EverydayEvent {
    pub const ALL: [Self; 15] = [
        Self::WinterDoor,
        Self::ColdRoomHeated,
        Self::FanHeater,
        Self::Shower,
        Self::GasHob,
        Self::Toast,
        Self::Searing,
        Self::CarStart,
        Self::CarStartWithDoor,
        Self::BoilerRoom,
        Self::HeavyDust,
        Self::OutdoorSmoke,
        Self::GasSensorDrift,
        Self::BatteryVenting,
        Self::WarmDraught,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::WinterDoor => "door or window in winter",
            Self::ColdRoomHeated => "cold room is heated",
            Self::FanHeater => "fan heater or sun",
            Self::Shower => "shower or tumble dryer",
            Self::GasHob => "gas hob or oven",
            Self::Toast => "toast",
            Self::Searing => "searing on gas",
            Self::CarStart => "car starts",
            Self::CarStartWithDoor => "car starts, door open",
            Self::BoilerRoom => "boiler room",
            Self::HeavyDust => "heavy dust",
            Self::OutdoorSmoke => "outdoor smoke",
            Self::GasSensorDrift => "gas sensor drifts",
            Self::BatteryVenting => "lithium battery vents",
            Self::WarmDraught => "warm draught",
        }
    }

    /// Returns the highest state allowed in a zone without a profile, or `None` if the event requires its profile.
    pub const fn get_max_state(self) -> Option<State> {
        match self {
            Self::BoilerRoom => None,
            Self::Toast | Self::Searing | Self::CarStart | Self::CarStartWithDoor | Self::HeavyDust => {
                Some(State::Warning)
            }
            _ => Some(State::Watch),
        }
    }

    /// Returns `None` if no profile is intended for the event.
    pub const fn get_profile_expectation(self) -> Option<ProfileExpectation> {
        let (profile, max_state, deadline) = match self {
            Self::Shower => (Profile::Bathroom, State::Normal, None),
            Self::GasHob => (Profile::Kitchen, State::Normal, None),
            Self::Toast => (Profile::Kitchen, State::Watch, None),
            Self::Searing => (Profile::Kitchen, State::Warning, None),
            Self::CarStart | Self::CarStartWithDoor => (Profile::Garage, State::Watch, None),
            Self::BoilerRoom => (Profile::Boiler, State::Watch, None),
            Self::HeavyDust => (Profile::Dusty, State::Watch, None),
            Self::BatteryVenting => (Profile::Battery, State::Warning, Some(Millis::from_secs(60))),
            _ => return None,
        };
        Some(ProfileExpectation { profile, max_state, deadline })
    }

    /// Whether a Warning during the event must be reported as a CO hazard.
    pub const fn is_co_hazard(self) -> bool {
        matches!(self, Self::CarStart | Self::CarStartWithDoor)
    }

    /// Whether the event lasts for hours or days, and therefore has one row a minute instead of one a second.
    pub const fn is_long(self) -> bool {
        matches!(self, Self::OutdoorSmoke | Self::GasSensorDrift)
    }

    /// Draws one instance of the event: a lead-in of 1 to 40 minutes, the event, and its decay.
    pub fn simulate(self, rng: &mut impl Rng) -> EventDraw {
        let onset_s = draw_logarithmic(rng, MIN_LEAD_IN_S, MAX_LEAD_IN_S).round();
        let parameters = self.draw_parameters(rng);
        let interval = if self.is_long() { LONG_EVENT_INTERVAL } else { SHORT_EVENT_INTERVAL };
        let end = Millis::from_secs((onset_s + parameters.get_end_s()) as u64);
        let times = (0..=end.0).step_by(interval.0 as usize).map(Millis);
        let samples = times.map(|time| (time, parameters.compute_air(time.as_secs_f32() - onset_s)));

        let mut air = LabelledRecording::default().with_samples(samples);
        air.name = format!("simulated: {}", self.name());
        air.source = "simulated".into();
        air.group = air.name.clone();
        air.kind = "everyday".into();
        air.interval = interval;
        EventDraw {
            air,
            onset: Millis::from_secs(onset_s as u64),
            decay_start: Millis::from_secs((onset_s + parameters.get_decay_start_s()) as u64),
        }
    }

    /// Draws sensors as [`SensorModel::draw`] does, except that those of a long event keep its interval, and that
    /// a draught meets a thermometer without lag.
    pub fn draw_sensor_model(self, rng: &mut impl Rng) -> SensorModel {
        let mut sensors = SensorModel::draw(rng);
        if self == Self::WarmDraught {
            sensors.heat.lag_s = 0.0;
        }
        SensorModel { interval: sensors.interval.filter(|_| !self.is_long()), ..sensors }
    }

    fn draw_parameters(self, rng: &mut impl Rng) -> EventParameters {
        let mut parameters = EventParameters::draw_room(rng);
        match self {
            Self::WinterDoor => parameters.add_open_door(rng),
            Self::ColdRoomHeated => parameters.add_cold_room_heating(rng),
            Self::FanHeater => parameters.add_fan_heater(rng),
            Self::Shower => parameters.add_shower(rng),
            Self::GasHob => parameters.add_gas_hob(rng),
            Self::Toast => parameters.add_cooking_smoke(rng, 0.0, 3.0),
            Self::Searing => parameters.add_cooking_smoke(rng, 3.0, 15.0),
            Self::CarStart => parameters.add_car_exhaust(rng),
            Self::CarStartWithDoor => {
                parameters.add_car_exhaust(rng);
                parameters.add_open_door(rng);
            }
            Self::BoilerRoom => parameters.add_boiler(rng),
            Self::HeavyDust => parameters.add_dust(rng),
            Self::OutdoorSmoke => parameters.add_outdoor_smoke(rng),
            Self::GasSensorDrift => parameters.add_gas_drift(rng),
            Self::BatteryVenting => parameters.add_battery_venting(rng),
            Self::WarmDraught => parameters.add_warm_draught(rng),
        }
        parameters
    }
}
