//! A line goes in; the logger or component that wrote it comes out, if the line says.

use crate::parse::statement::hash;
use crate::parse::syntax::line::Line;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

#[derive(Clone, Copy)]
pub struct Logger {
    /// A hash of its name.
    pub id: u64,
    /// It is named for something that any service runs, such as a cache or a queue.
    pub is_infrastructure: bool,
    /// In prose, `[result]` may as well be a word of the message.
    pub is_sure: bool,
}

pub fn find(line: &Line, vocabulary: &Vocabulary) -> Option<Logger> {
    let fields = line.all(Role::Hop).filter(|field| field.name == "component");
    let fields =
        fields.chain(line.all(Role::MaybeTool).filter(|field| field.name == "name" && line.has_logger_in_name()));
    // A thread or a host has a number.
    let labels = line.logger.split_whitespace().filter(|label| !label.contains(|it: char| it.is_ascii_digit()));
    let names = Vec::from_iter(labels.chain(fields.filter_map(|field| field.value.as_str())));
    let is_infrastructure = names.iter().any(|name| {
        let (package, class) = name.rsplit_once('.').unwrap_or(("", name));
        package.split('.').any(|part| vocabulary.is(part, NamePart::Infrastructure))
            || vocabulary.has(class, NamePart::Infrastructure)
            || vocabulary.senses(name).has(Sense::Unrelated)
    });
    let name = names.iter().rfind(|name| name.contains('.')).or(names.last())?;
    let is_sure = name.contains('.') || line.is_json || is_infrastructure || line.value(Role::Hop).is_some();
    Some(Logger { id: hash(name), is_infrastructure, is_sure })
}
