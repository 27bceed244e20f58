//! Spelling suggestions for error messages.

/// The Jaro-Winkler similarity that a candidate must exceed to be suggested.
const SIMILARITY_THRESHOLD: f64 = 0.8;

/// Returns the candidate that `input` is most likely a misspelling of, ignoring case, or `None` if none is similar.
pub fn find_closest_match<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let input = input.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&input, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity > SIMILARITY_THRESHOLD)
        .max_by(|(left, _), (right, _)| left.total_cmp(right))
        .map(|(_, candidate)| candidate)
}
