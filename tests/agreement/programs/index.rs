//! The standard collections, with bounds checks and drops that unwind: code that is rich in landing pads.
use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, VecDeque};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    Word(String),
    Number(i64),
    Not(Box<Term>),
    All(Vec<Term>),
}

pub fn parse(words: &mut VecDeque<String>) -> Result<Term, String> {
    let word = words.pop_front().ok_or_else(|| "the query ends early".to_string())?;
    match word.as_str() {
        "!" => Ok(Term::Not(Box::new(parse(words)?))),
        ")" => Err(format!("{} words follow a stray bracket", words.len())),
        "(" => {
            let mut parts = Vec::new();
            while words.front().map(String::as_str) != Some(")") {
                parts.push(parse(words)?);
            }
            words.pop_front();
            parts.sort();
            parts.dedup();
            Ok(Term::All(parts))
        }
        _ => Ok(word.parse().map(Term::Number).unwrap_or_else(|_| Term::Word(word.to_lowercase()))),
    }
}

#[derive(Default)]
pub struct Index {
    pages: Vec<Rc<RefCell<String>>>,
    postings: BTreeMap<String, BTreeSet<usize>>,
    answers: HashMap<Term, Vec<usize>>,
}

impl Index {
    pub fn add(&mut self, page: &str) {
        for word in page.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            self.postings.entry(word.to_lowercase()).or_default().insert(self.pages.len());
        }
        self.pages.push(Rc::new(RefCell::new(page.trim().replace("\r\n", "\n"))));
        self.answers.clear();
    }

    pub fn forget(&mut self, word: &str) -> Option<String> {
        let pages = self.postings.remove(word)?;
        self.answers.retain(|_, found| found.iter().all(|page| !pages.contains(page)));
        Some(format!("{:?}", pages))
    }

    pub fn find(&mut self, term: &Term) -> Vec<usize> {
        if let Some(known) = self.answers.get(term) {
            return known.clone();
        }
        let mut found: Vec<usize> = (0..self.pages.len()).collect();
        match term {
            Term::Word(word) => found = self.postings.get(word).into_iter().flatten().copied().collect(),
            Term::Number(size) => found.retain(|&page| self.pages[page].borrow().len() as i64 > *size),
            Term::Not(inner) => {
                let others = self.find(inner);
                found.retain(|page| others.binary_search(page).is_err());
            }
            Term::All(parts) => {
                for part in parts {
                    let others: BTreeSet<usize> = self.find(part).into_iter().collect();
                    found.retain(|page| others.contains(page));
                }
            }
        }
        found.sort_unstable_by_key(|&page| self.pages[page].borrow().len());
        self.answers.insert(term.clone(), found.clone());
        found
    }

    pub fn commonest(&self, count: usize) -> String {
        let mut heap = BinaryHeap::new();
        for (word, pages) in &self.postings {
            heap.push(Reverse((pages.len(), word.clone())));
            if heap.len() > count {
                heap.pop();
            }
        }
        heap.into_sorted_vec().into_iter().map(|entry| entry.0 .1).collect::<Vec<_>>().join(", ")
    }
}
