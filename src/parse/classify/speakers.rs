//! Lines go in, and the successes that the model or the user speaks of are dropped. "assistant: I have created the
//! order" is prose. But a program may be called `assistant` too, and then it logs the starts of its calls as well.

use foldhash::HashSet;

use crate::model::event::{Outcome, What};
use crate::parse::parsed_record::ParsedRecord;

pub fn apply(kept: &mut [ParsedRecord]) {
    let starts_a_call = |parsed: &&ParsedRecord| parsed.statements().iter().any(|it| it.what == What::CallSent);
    let label = |parsed: &ParsedRecord| Some((parsed.part, parsed.speaker.clone()?));
    let programs: HashSet<_> = kept.iter().filter(starts_a_call).filter_map(label).collect();
    let is_prose = |parsed: &&mut ParsedRecord| label(parsed).is_some_and(|label| !programs.contains(&label));
    kept.iter_mut()
        .filter(is_prose)
        .for_each(|parsed| parsed.retain(|it| !it.what.outcome().is_some_and(Outcome::succeeded)));
}
