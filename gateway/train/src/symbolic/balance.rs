//! Six resampling methods that make both classes the same size, as imbalanced-learn defines them.

use kdtree::KdTree;
use kdtree::distance::squared_euclidean;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::error::TrainingError;
use crate::examples::Examples;
pub use crate::settings::Balancer;

const NEAR_MISS_NEIGHBOUR_COUNT: usize = 3;
const SMOTE_NEIGHBOUR_COUNT: usize = 5;
const BORDERLINE_NEIGHBOUR_COUNT: usize = 10;

/// Resamples `examples` with `balancer`. For distances, each column is divided by its element of `column_scales`.
/// If `examples` has only one class, it is returned unchanged.
pub(super) fn balance_classes(
    balancer: Balancer,
    examples: &Examples,
    column_scales: &[f64],
    seed: u64,
) -> Result<Examples, TrainingError> {
    let resampler = Resampler::new(examples, column_scales);
    if resampler.minority.is_empty() {
        return Ok(examples.clone());
    }
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    match balancer {
        Balancer::None => Ok(examples.clone()),
        Balancer::RandomUndersampling => {
            let retained = resampler.majority.sample(rng, resampler.minority.len()).copied().collect();
            Ok(resampler.select_with_minority(retained))
        }
        Balancer::NearMiss => Ok(resampler.select_with_minority(resampler.find_near_misses()?)),
        Balancer::RandomOversampling => {
            let duplicates = resampler.sample_deficit(&resampler.minority, rng);
            Ok(resampler.select_with_minority([resampler.majority.clone(), duplicates].concat()))
        }
        Balancer::Smote => resampler.add_synthetic_rows(resampler.sample_deficit(&resampler.minority, rng), rng),
        Balancer::BorderlineSmote => {
            let origins = resampler.sample_deficit(&resampler.find_borderline_rows()?, rng);
            resampler.add_synthetic_rows(origins, rng)
        }
        Balancer::Adasyn => resampler.add_synthetic_rows(resampler.allocate_adasyn_origins()?, rng),
    }
}

struct Neighbour {
    row_index: usize,
    distance: f64,
}

/// Rows are identified by their index in `examples`.
struct Resampler<'a> {
    examples: &'a Examples,
    /// The scaled coordinates of each row.
    points: Vec<Vec<f64>>,
    minority: Vec<usize>,
    majority: Vec<usize>,
}

impl<'a> Resampler<'a> {
    fn new(examples: &'a Examples, column_scales: &[f64]) -> Self {
        let (mut minority, mut majority): (Vec<usize>, Vec<usize>) =
            (0..examples.len()).partition(|row_index| examples.is_fire[*row_index]);
        if minority.len() > majority.len() {
            std::mem::swap(&mut minority, &mut majority);
        }
        let points = examples
            .rows()
            .map(|(row, ..)| row.iter().zip(column_scales).map(|(value, scale)| f64::from(*value) / scale).collect())
            .collect();
        Self { examples, points, minority, majority }
    }

    /// Returns how many rows the minority class lacks.
    fn count_deficit(&self) -> usize {
        self.majority.len() - self.minority.len()
    }

    /// Samples, with replacement, as many of `row_indices` as the minority class lacks.
    fn sample_deficit(&self, row_indices: &[usize], rng: &mut ChaCha8Rng) -> Vec<usize> {
        (0..self.count_deficit()).filter_map(|_| row_indices.choose(rng).copied()).collect()
    }

    /// Returns the minority rows and the rows at `row_indices`. They keep their original order, so that similar rows
    /// stay adjacent.
    fn select_with_minority(&self, mut row_indices: Vec<usize>) -> Examples {
        row_indices.extend(&self.minority);
        row_indices.sort_unstable();
        self.examples.select_rows(row_indices)
    }

    /// Returns, for each row of `queries`, its `neighbour_count` nearest rows among `candidates`, excluding itself.
    fn find_neighbours(
        &self,
        queries: &[usize],
        candidates: &[usize],
        neighbour_count: usize,
    ) -> Result<Vec<Vec<Neighbour>>, TrainingError> {
        // Inserting readings in chronological order would degenerate the k-d tree into a list.
        let mut shuffled = candidates.to_vec();
        shuffled.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        let mut tree = KdTree::new(self.examples.column_count);
        for row_index in shuffled {
            tree.add(&self.points[row_index][..], row_index)?;
        }
        let query_tree = |query_index: &usize| {
            let neighbours = tree
                .nearest(&self.points[*query_index], neighbour_count + 1, &squared_euclidean)?
                .into_iter()
                .filter(|(_, row_index)| *row_index != query_index)
                .take(neighbour_count)
                .map(|(squared_distance, &row_index)| Neighbour { row_index, distance: squared_distance.sqrt() });
            Ok(neighbours.collect())
        };
        queries.par_iter().map(query_tree).collect()
    }

    /// NearMiss-1: returns the majority rows with the smallest total distance to their nearest minority rows.
    fn find_near_misses(&self) -> Result<Vec<usize>, TrainingError> {
        let neighbours_by_row = self.find_neighbours(&self.majority, &self.minority, NEAR_MISS_NEIGHBOUR_COUNT)?;
        let total_distances =
            neighbours_by_row.iter().map(|neighbours| neighbours.iter().map(|neighbour| neighbour.distance).sum());
        let mut ranked: Vec<(usize, f64)> = self.majority.iter().copied().zip(total_distances).collect();
        ranked.sort_by(|(_, left), (_, right)| left.total_cmp(right));
        Ok(ranked.into_iter().take(self.minority.len()).map(|(row_index, _)| row_index).collect())
    }

    /// Returns, for each minority row, how many of its `neighbour_count` nearest rows are majority rows.
    fn count_majority_neighbours(&self, neighbour_count: usize) -> Result<Vec<usize>, TrainingError> {
        let all_rows: Vec<usize> = (0..self.points.len()).collect();
        let neighbours_by_row = self.find_neighbours(&self.minority, &all_rows, neighbour_count)?;
        let labels = &self.examples.is_fire;
        let counts = self.minority.iter().zip(neighbours_by_row).map(|(row_index, neighbours)| {
            neighbours.iter().filter(|neighbour| labels[neighbour.row_index] != labels[*row_index]).count()
        });
        Ok(counts.collect())
    }

    /// Borderline-SMOTE: returns the minority rows with at least half of their neighbours in the majority class. A row
    /// with only majority neighbours counts as noise, and is excluded.
    fn find_borderline_rows(&self) -> Result<Vec<usize>, TrainingError> {
        let borderline_counts = BORDERLINE_NEIGHBOUR_COUNT / 2..BORDERLINE_NEIGHBOUR_COUNT;
        let rows = self.minority.iter().zip(self.count_majority_neighbours(BORDERLINE_NEIGHBOUR_COUNT)?);
        Ok(rows.filter(|(_, count)| borderline_counts.contains(count)).map(|(row_index, _)| *row_index).collect())
    }

    /// ADASYN: returns each minority row, repeated in proportion to its number of majority neighbours.
    fn allocate_adasyn_origins(&self) -> Result<Vec<usize>, TrainingError> {
        let counts = self.count_majority_neighbours(SMOTE_NEIGHBOUR_COUNT)?;
        let total_count = counts.iter().sum::<usize>().max(1);
        let mut origins = Vec::new();
        for (&row_index, count) in self.minority.iter().zip(counts) {
            let repetitions = (count as f64 / total_count as f64 * self.count_deficit() as f64).round_ties_even();
            origins.extend(std::iter::repeat_n(row_index, repetitions as usize));
        }
        Ok(origins)
    }

    /// Returns all rows, plus one synthetic row for each of `origins`. That row lies at a random point on the segment
    /// from its origin to one of the origin's minority neighbours.
    fn add_synthetic_rows(&self, mut origins: Vec<usize>, rng: &mut ChaCha8Rng) -> Result<Examples, TrainingError> {
        origins.sort_unstable();
        let distinct_origins: Vec<usize> = origins.chunk_by(usize::eq).map(|chunk| chunk[0]).collect();
        let neighbours_by_origin = self.find_neighbours(&distinct_origins, &self.minority, SMOTE_NEIGHBOUR_COUNT)?;
        let mut balanced = self.examples.clone();
        for (chunk, neighbours) in origins.chunk_by(usize::eq).zip(neighbours_by_origin) {
            for &origin in chunk {
                let neighbour_index = neighbours.choose(rng).map_or(origin, |neighbour| neighbour.row_index);
                let fraction: f32 = rng.random();
                let endpoints = self.examples.get_row(origin).iter().zip(self.examples.get_row(neighbour_index));
                let row: Vec<f32> = endpoints.map(|(start, end)| start * (1.0 - fraction) + end * fraction).collect();
                balanced.push_row(&row, self.examples.is_fire[origin], 1.0);
            }
        }
        Ok(balanced)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;
    use crate::examples::ByClass;

    /// The output of `tests/fixtures/balance.py`.
    #[derive(Deserialize)]
    struct Fixture {
        rows: Vec<[f32; 3]>,
        labels: Vec<bool>,
        row_counts: BTreeMap<Balancer, usize>,
        near_misses: Vec<usize>,
        borderline_rows: Vec<usize>,
        adasyn_origins: Vec<usize>,
    }

    #[test]
    fn row_counts_and_selected_rows_match_imbalanced_learn() {
        let fixture: Fixture = serde_json::from_str(include_str!("../../tests/fixtures/balance.json")).unwrap();
        let mut examples = Examples::new(3);
        for (row, is_fire) in fixture.rows.iter().zip(fixture.labels) {
            examples.push_row(row, is_fire, 1.0);
        }
        assert_eq!(fixture.row_counts.len(), 6);
        for (balancer, expected_count) in fixture.row_counts {
            assert_eq!(
                balance_classes(balancer, &examples, &[1.0; 3], 1).unwrap().len(),
                expected_count,
                "{balancer:?}"
            );
        }
        let resampler = Resampler::new(&examples, &[1.0; 3]);
        assert_eq!(resampler.find_near_misses().unwrap(), fixture.near_misses);
        assert_eq!(resampler.find_borderline_rows().unwrap(), fixture.borderline_rows);
        assert_eq!(resampler.allocate_adasyn_origins().unwrap(), fixture.adasyn_origins);
    }

    #[test]
    fn smote_interpolates_between_minority_neighbours() {
        // The 8 positive rows lie on the line y = 2x, at the integers from 0 to 7.
        let mut examples = Examples::new(2);
        for index in 0..60 {
            let is_fire = index < 8;
            let x = index as f32;
            examples.push_row(&[x, if is_fire { 2.0 * x } else { -1.0 }], is_fire, 1.0);
        }
        let balanced = balance_classes(Balancer::Smote, &examples, &[1.0; 2], 1).unwrap();
        assert_eq!(balanced.sum_class_weights(), ByClass { negative: 52.0, positive: 52.0 });
        for (row, ..) in balanced.rows().skip(examples.len()) {
            assert_eq!(row[1], 2.0 * row[0]);
            assert_ne!(row[0].fract(), 0.0);
            assert!(row[0] < 7.0, "{row:?}");
        }
    }
}
