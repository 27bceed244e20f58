//! Substring assertions that print the whole text on failure.

#[track_caller]
pub fn assert_contains_all(text: &str, expected: &[&str]) {
    for substring in expected {
        assert!(text.contains(substring), "expected {substring:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_contains_none(text: &str, forbidden: &[&str]) {
    for substring in forbidden {
        assert!(!text.contains(substring), "unexpected {substring:?} in:\n{text}");
    }
}
