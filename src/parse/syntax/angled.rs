//! A value that a language prints between angle brackets goes in, and comes out as plain text of the same value.

use std::sync::LazyLock;

use regex::Regex;

/// Python's `<Status.FAILED: 'failed'>`.
static ENUM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[A-Za-z0-9_]+\.([A-Za-z0-9_]+): ").expect("a valid pattern"));
/// Ruby's `#<Shop::Order:0x55d0 @id=7>`, and Active Record's `#<Order id: 7>`.
static OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:struct )?[A-Z][A-Za-z0-9_:]* (@?[a-z_][a-z0-9_]*(?:=|: ))").expect("a valid pattern")
});
/// Spring's `<201 CREATED Created,BODY,[headers]>`.
static ENTITY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^[0-9]{3} [A-Za-z_ ]+,").expect("a valid pattern"));

/// With the length of the value in `text`.
pub fn plain(text: &str) -> Option<(String, usize)> {
    let is_rubys = text.starts_with("#<");
    let start = text[usize::from(is_rubys)..].strip_prefix('<').filter(|it| it.starts_with(char::is_alphanumeric))?;
    let rest = if is_rubys {
        &start[OBJECT.captures(start)?.get(1)?.start()..]
    } else if let Some(member) = ENUM.captures(start) {
        return Some((member[1].to_owned(), text.len() - start.len() + start.find('>')? + 1));
    } else {
        &start[ENTITY.find(start)?.end()..]
    };
    let inside = &rest[..closing(rest)?];
    let length = text.len() - rest.len() + inside.len() + 1;
    Some((
        if is_rubys { format!("{{{}}}", format!(" {inside}").replace(" @", " ")) } else { inside.to_owned() },
        length,
    ))
}

/// Where the bracket closes that is open at the start of `text`.
fn closing(text: &str) -> Option<usize> {
    let (mut open, mut is_quoted, mut before) = (1_usize, false, ' ');
    text.char_indices().find_map(|(at, letter)| {
        match (std::mem::replace(&mut before, letter), letter) {
            ('\\', _) | ('=' | '-', '>') => {}
            (_, '"') => is_quoted = !is_quoted,
            (_, '<') if !is_quoted => open += 1,
            (_, '>') if !is_quoted => open -= 1,
            _ => {}
        }
        (open == 0).then_some(at)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::parse::syntax::value::read;

    #[test]
    fn a_record_shows_its_state_between_angle_brackets_too() {
        for text in [
            "Order(id='PO-7', state=<State.declined: 3>)",
            r#"#<Shop::Order:0x000055d0 @id="PO-7", @state="declined">"#,
            r#"#<Order id: "PO-7", state: "declined">"#,
            r#"<201 CREATED Created,Order[id=PO-7, state=declined],[Content-Type:"application/json"]>"#,
        ] {
            assert_eq!(read(text), (json!({"id": "PO-7", "state": "declined"}), text.len()), "{text}");
        }
    }
}
