//! An action's trees of lines go in; its tries come out, each with how it ended.

mod attempt;
mod fold;
mod inner;
mod leaf;
mod proof;
mod refused;
mod reissued;
mod stages;
mod unseen;

pub use attempt::{Attempt, Ending};
pub use proof::Shortfall;
pub use stages::is_another_write;

use super::view::ActionView;
use crate::correlate::Level;
use crate::model::codes::Kind;
use unseen::MOST_UNSEEN;

pub fn of<'a>(view: &ActionView<'_, 'a>) -> Vec<Attempt<'a>> {
    let mut tries = Vec::new();
    for &root in &view.action.roots {
        let mut own = view.fold(root, None);
        view.add_next_upstream(root, &mut own);
        view.add_counted(root, &mut own);
        view.reopen_side_steps(root, &mut own);
        view.number_stages(&mut own);
        tries.extend(own);
    }
    if view.roots().all(|root| root.level != Level::Call) {
        view.number_stages(&mut tries);
    }
    view.add_numbered(&mut tries);
    view.add_announced(&mut tries);
    if view.kind == Kind::Write {
        let possible = view.action.possible.iter().take(MOST_UNSEEN);
        tries.extend(possible.map(|&tree| view.possible(tree)));
    }
    tries
}
