/// Pairs old and new entities greedily, best `compute_score(old_index, new_index)` first, and earliest first among
/// equals. A score of 0 never pairs. Returns the old index of each new entity.
pub(super) fn match_by_score(
    old_count: usize,
    new_count: usize,
    compute_score: impl Fn(usize, usize) -> u32,
) -> Vec<Option<usize>> {
    let mut candidates = Vec::new();
    for new_index in 0..new_count {
        for old_index in 0..old_count {
            let score = compute_score(old_index, new_index);
            if score > 0 {
                candidates.push((std::cmp::Reverse(score), new_index, old_index));
            }
        }
    }
    candidates.sort_unstable();
    let mut old_indices = vec![None; new_count];
    let mut is_old_matched = vec![false; old_count];
    for (_, new_index, old_index) in candidates {
        if old_indices[new_index].is_none() && !is_old_matched[old_index] {
            old_indices[new_index] = Some(old_index);
            is_old_matched[old_index] = true;
        }
    }
    old_indices
}
