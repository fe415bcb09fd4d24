//! Helpers for text that a program drew in a box or wrapped to a width.

/// The widths at which a terminal usually wraps.
pub const SCREEN_WIDTHS: [usize; 4] = [80, 100, 120, 132];

/// What stands between the sides of a drawn box.
pub fn inside_box(text: &str) -> Option<&str> {
    let inside = text.trim().strip_prefix(['│', '┃', '║'])?;
    Some(inside.strip_suffix(['│', '┃', '║']).unwrap_or(inside))
}

/// Whether a line that fills `width` was cut within a word: only a word longer than a line is.
pub fn is_cut_in_word(line: &str, next: &str, width: usize) -> bool {
    let length = |word: Option<&str>| word.map_or(0, |word| word.chars().count());
    line.chars().count() >= width
        && length(line.rsplit(' ').next()) + length(next.split(' ').next()) > width
        && !next.starts_with("\"HTTP/")
}

pub fn push_line(text: &mut String, line: &str) {
    text.push('\n');
    text.push_str(line.trim_end());
}
