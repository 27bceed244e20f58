//! Training rows from simulation: the recorded fires as low-cost sensors would see them in other rooms, and everyday
//! events that no recording holds.

use std::collections::{BTreeMap, HashMap, HashSet};

use emberwatch_detect::Modality;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::corpus::LabelledRecording;
use crate::examples::{ByClass, Examples, extract_examples};
use crate::progress;
use crate::settings::{Settings, SimulationSettings};
use crate::simulation::{EverydayEvent, draw_fire_variant, retain_quantities};

/// The most rows that are kept of one fire variant. More would cost time and add little, as neighbouring rows are alike.
const MAX_VARIANT_ROWS: ByClass<usize> = ByClass { negative: 4, positive: 16 };
const MAX_EVENT_ROWS: ByClass<usize> = ByClass { negative: 24, positive: 0 };
/// The random streams from here on are for events, and those below it for fires.
const FIRST_EVENT_STREAM: u64 = 1 << 31;

/// One fire over one background recording.
struct FireVariant<'a> {
    background_name: &'a str,
    examples: Examples,
}

pub(super) struct SimulatedExamples<'a> {
    variants_by_fire: HashMap<&'a str, Vec<FireVariant<'a>>>,
    /// Their weights are multiples of the total weight of the fires.
    events: Examples,
    recorded_fraction: f32,
}

impl<'a> SimulatedExamples<'a> {
    pub fn new(recordings: &[&'a LabelledRecording], settings: &Settings, simulation: &SimulationSettings) -> Self {
        let mut backgrounds_by_source: BTreeMap<&str, Vec<&LabelledRecording>> = BTreeMap::new();
        for recording in recordings.iter().filter(|recording| !recording.is_fire()) {
            backgrounds_by_source.entry(&recording.source).or_default().push(recording);
        }
        let sources: Vec<Vec<&LabelledRecording>> = backgrounds_by_source.into_values().collect();
        let fires: Vec<(u64, &LabelledRecording)> =
            (0..).zip(recordings.iter().copied().filter(|recording| recording.is_fire())).collect();
        let variants_by_fire = progress::map_in_parallel("Simulating sensors", &fires, |(stream, fire)| {
            let mut rng = create_rng(settings.seed, *stream);
            let variants = (0..simulation.fire_variant_count)
                .filter_map(|_| draw_variant(fire, &sources, settings, simulation, &mut rng));
            (fire.name.as_str(), variants.collect())
        });
        Self {
            variants_by_fire,
            events: simulate_events(settings, simulation, fires.len()),
            recorded_fraction: simulation.recorded_fraction,
        }
    }

    /// Returns the rows of the fires among `recordings`, and those of the events. A fire's weight is divided between
    /// its `get_recorded` rows and its variants. Only variants over one of `recordings` are used, so that no other
    /// group leaks in as a background.
    pub fn build_examples<'b>(
        &self,
        recordings: &[&LabelledRecording],
        get_recorded: impl Fn(&LabelledRecording) -> &'b Examples,
    ) -> Examples {
        let names: HashSet<&str> = recordings.iter().map(|recording| recording.name.as_str()).collect();
        let mut examples = Examples::new(self.events.column_count);
        let fires: Vec<&LabelledRecording> =
            recordings.iter().copied().filter(|recording| recording.is_fire()).collect();
        for fire in &fires {
            let factor = compute_source_factor(&fire.source, &fires);
            let variants: Vec<&FireVariant> = self.variants_by_fire[fire.name.as_str()]
                .iter()
                .filter(|variant| names.contains(variant.background_name))
                .collect();
            let recorded_fraction = if variants.is_empty() { 1.0 } else { self.recorded_fraction };
            examples.append_weighted(get_recorded(fire), factor * recorded_fraction);
            for variant in &variants {
                examples.append_weighted(&variant.examples, factor * (1.0 - recorded_fraction) / variants.len() as f32);
            }
        }
        let positive_weight = examples.sum_class_weights().positive as f32;
        examples.append_weighted(&self.events, positive_weight);
        examples
    }
}

/// Returns the factor that gives `source` the same total weight as each other source of `fires`. Repeats of one
/// laboratory fire would otherwise outweigh the few fires of another kind.
fn compute_source_factor(source: &str, fires: &[&LabelledRecording]) -> f32 {
    let source_count = fires.iter().map(|fire| &fire.source).collect::<HashSet<_>>().len();
    let fire_count = fires.iter().filter(|fire| fire.source == source).count();
    fires.len() as f32 / (source_count * fire_count) as f32
}

fn create_rng(seed: u64, stream: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

/// Each of `sources` is equally likely to give the background, however many hours it has.
fn draw_variant<'a>(
    fire: &LabelledRecording,
    sources: &[Vec<&'a LabelledRecording>],
    settings: &Settings,
    simulation: &SimulationSettings,
    rng: &mut impl Rng,
) -> Option<FireVariant<'a>> {
    let background = *sources.choose(rng)?.choose(rng)?;
    let variant = draw_fire_variant(fire, &[background], simulation.fire_spread, rng)?;
    let examples = extract_examples(&variant, settings).resample(MAX_VARIANT_ROWS, rng);
    Some(FireVariant { background_name: &background.name, examples })
}

/// Returns negative rows from everyday events. The weight of each draw is spread over its distinct rows and not over
/// its seconds, because its briefest peak decides whether it warns.
///
/// The rows have no gas. Beside a smoke or CO sensor the classifier keeps gas at Watch, and a zone with only a gas
/// sensor must warn of the same rises.
fn simulate_events(settings: &Settings, simulation: &SimulationSettings, fire_count: usize) -> Examples {
    let events = EverydayEvent::ALL.into_iter().filter(|event| get_event_weight(*event, simulation) > 0.0);
    let draw_count = simulation.event_draws_per_fire * fire_count;
    let draws = events.flat_map(|event| std::iter::repeat_n(event, draw_count));
    let draws: Vec<(u64, EverydayEvent)> = (FIRST_EVENT_STREAM..).zip(draws).collect();
    let parts: Vec<Examples> = draws
        .par_iter()
        .map(|(stream, event)| {
            let mut rng = create_rng(settings.seed, *stream);
            let air = retain_quantities(&event.simulate(&mut rng).air, |quantity| {
                Modality::from_quantity(quantity) != Some(Modality::Gas)
            });
            let mut examples = extract_examples(&event.draw_sensor_model(&mut rng).apply(&air, &mut rng), settings);
            let row_weight = get_event_weight(*event, simulation) / (draw_count * examples.len()) as f32;
            examples.weights.fill(row_weight);
            examples.resample(MAX_EVENT_ROWS, &mut rng)
        })
        .collect();
    Examples::concat(settings.list_inputs().len(), &parts)
}

/// Returns the total weight of `event`, as a multiple of the total weight of the fires.
fn get_event_weight(event: EverydayEvent, simulation: &SimulationSettings) -> f32 {
    use EverydayEvent::*;
    match event {
        WinterDoor | ColdRoomHeated | FanHeater | Shower | GasHob | OutdoorSmoke | WarmDraught => {
            simulation.event_weight_ratio
        }
        Toast | HeavyDust | BoilerRoom => simulation.tolerated_weight_ratio,
        // Smoke with CO is the signature of smouldering, and CO or gas alone is left to the classifier's rules.
        Searing | CarStart | CarStartWithDoor | GasSensorDrift | BatteryVenting => 0.0,
    }
}
