//! The two ways in which candidates are narrowed: by a conflict, and by a preference.

/// Both are shown, and they are not equal.
pub fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

/// Narrows to those that pass the test, unless none does.
pub fn keep_preferred<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.len() > 1 && items.iter().any(&test) {
        items.retain(test);
    }
}
