//! Go's regular expressions for both engines, each compiled once on each thread.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use regex::Regex;

use crate::schema::Pattern;

const MOST_KEPT: usize = 512;

#[derive(Clone)]
pub enum Unusable {
    /// Go refuses it too.
    Invalid,
    TooLarge,
}

pub fn compiled(text: &str) -> Result<Rc<Regex>, Unusable> {
    thread_local! {
        static KEPT: RefCell<HashMap<String, Result<Rc<Regex>, Unusable>>> = RefCell::default();
    }
    KEPT.with_borrow_mut(|kept| {
        if let Some(known) = kept.get(text) {
            return known.clone();
        }
        if kept.len() == MOST_KEPT {
            kept.clear();
        }
        let pattern = Pattern::new(text);
        let regex = pattern.regex().cloned().map(Rc::new).ok_or_else(|| match pattern.fault() {
            Some(_) => Unusable::Invalid,
            None => Unusable::TooLarge,
        });
        kept.insert(text.to_owned(), regex.clone());
        regex
    })
}
