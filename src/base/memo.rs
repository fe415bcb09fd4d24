//! Remembers answers about short texts, since a log uses the same few names and messages on every line.

use std::cell::RefCell;

use foldhash::HashMap;
use thread_local::ThreadLocal;

const LONGEST_TEXT: usize = 120;
/// Ids pass through too, so it is emptied when it holds this many.
const MOST_ANSWERS: usize = 2048;

#[derive(Debug, Default)]
pub struct Memo<T: Send>(ThreadLocal<RefCell<HashMap<Box<str>, T>>>);

impl<T: Clone + Send> Memo<T> {
    pub fn answer(&self, text: &str, work_out: impl FnOnce() -> T) -> T {
        if text.len() > LONGEST_TEXT {
            return work_out();
        }
        let answers = self.0.get_or_default();
        if let Some(answer) = answers.borrow().get(text) {
            return answer.clone();
        }
        let answer = work_out();
        let mut answers = answers.borrow_mut();
        if answers.len() == MOST_ANSWERS {
            answers.clear();
        }
        answers.insert(text.into(), answer.clone());
        answer
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }
}
