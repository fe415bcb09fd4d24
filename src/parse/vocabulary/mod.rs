//! The field names and phrases that all layouts share, from `parsers/vocabulary-*.toml` and a team's additions.

mod meanings;
mod words;

pub use meanings::{NamePart, Role, Sense};
pub use words::{Additions, Senses, Vocabulary};

#[cfg(test)]
pub mod tests {
    use std::sync::LazyLock;

    use super::{Additions, Vocabulary};

    pub fn embedded() -> &'static Vocabulary {
        static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
            let mut vocabulary = Vocabulary::default();
            for file in [
                include_str!("../../../parsers/vocabulary-fields.toml"),
                include_str!("../../../parsers/vocabulary-names.toml"),
                include_str!("../../../parsers/vocabulary-phrases.toml"),
            ] {
                let mut file: toml::Table = file.parse().unwrap();
                vocabulary.add(&file.remove("vocabulary").unwrap().try_into::<Additions>().unwrap());
            }
            vocabulary
        });
        &VOCABULARY
    }
}
