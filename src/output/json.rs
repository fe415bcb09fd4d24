//! `--format json`: a report or an audit goes in; one JSON object comes out.

use std::cell::Cell;
use std::io::{self, Write};

use serde::ser::{Error, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::model::report::{ActionReport, Report, TakeActions};

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    out.write_all(b"\n")
}

/// `more` gives the actions that follow the report's own, which are written as they come.
pub fn write_report(
    out: &mut impl Write,
    report: &mut Report,
    more: impl FnOnce(&mut TakeActions<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let own = std::mem::take(&mut report.actions);
    let fields = serde_json::to_value(&*report);
    report.actions = own;
    let actions = Actions { own: &report.actions, more: Cell::new(Some(more)), failure: Cell::new(None) };
    let written = write(out, &WithActions { fields: fields?, actions: &actions });
    actions.failure.take().map_or(written, Err)
}

struct WithActions<A> {
    fields: Value,
    actions: A,
}

impl<A: Serialize> Serialize for WithActions<A> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            if name == "actions" {
                map.serialize_entry(name, &self.actions)
            } else {
                map.serialize_entry(name, value)
            }?;
        }
        map.end()
    }
}

struct Actions<'r, F> {
    own: &'r [ActionReport],
    more: Cell<Option<F>>,
    /// Why `more` stopped, if it was not for an error in writing.
    failure: Cell<Option<io::Error>>,
}

impl<F: FnOnce(&mut TakeActions<'_>) -> io::Result<()>> Serialize for Actions<'_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut list, mut unwritten) = (serializer.serialize_seq(None)?, None);
        let mut take = |actions: &[ActionReport]| {
            unwritten = actions.iter().try_for_each(|action| list.serialize_element(action)).err();
            if unwritten.is_some() { Err(io::ErrorKind::WriteZero.into()) } else { Ok(()) }
        };
        let outcome = take(self.own).and_then(|()| self.more.take().map_or(Ok(()), |more| more(&mut take)));
        match (unwritten, outcome) {
            (Some(error), _) => Err(error),
            (None, Ok(())) => list.end(),
            (None, Err(failure)) => {
                self.failure.set(Some(failure));
                Err(S::Error::custom("the list is cut short"))
            }
        }
    }
}
