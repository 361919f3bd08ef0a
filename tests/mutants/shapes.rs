//! Many shapes of function, under strict lints. It compiles in every edition from 2018 on.
#![no_std]
#![forbid(unsafe_code, dead_code, unreachable_pub, missing_docs, missing_debug_implementations)]
#![deny(warnings, rust_2018_idioms, unused_qualifications, unused_results, trivial_casts, single_use_lifetimes)]

extern crate std;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::future::Future;
use std::prelude::v1::*;
use std::task::{Context, Poll, Waker};

use self::kinds::Token as Word;

mod kinds {
    #[derive(Debug, Clone, PartialEq)]
    pub(crate) enum Token {
        End,
        Number(i8),
    }

    #[derive(Debug)]
    pub(crate) struct Hidden(u8);

    pub(crate) fn hidden() -> std::vec::Vec<Hidden> {
        let made = Hidden(1);
        std::vec![Hidden(made.0)]
    }
}

type Outcome<T> = Result<T, String>;

#[derive(Debug, Clone)]
struct Cart<T> {
    total: u32,
    words: Vec<Word>,
    #[cfg(windows)]
    drive: char,
    extra: T,
}

impl<T> Cart<T> {
    fn with(mut self, total: u32) -> Self {
        self.total = total;
        self
    }

    fn words(&self) -> &[Word] {
        &self.words
    }

    fn extra(&mut self) -> &mut T {
        &mut self.extra
    }
}

trait Priced {
    fn price(&self) -> f64 {
        #![allow(clippy::all)]
        -2.0
    }
}

impl Priced for u8 {}

const LIMIT: u8 = limit();

const fn limit() -> u8 {
    255
}

const fn most() -> u8 {
    const TWICE: [u8; 2] = { let one = LIMIT; [one; 2] };
    TWICE[0]
}

macro_rules! give {
    ($value:expr) => {
        return $value
    };
}

fn early(text: &str) -> &str {
    if text.len() > 1 {
        give!(&text[1..]);
    }
    text
}

fn parse(text: &str) -> Outcome<(i32, Cow<'_, str>)> {
    Ok((text.parse().map_err(|_| String::from("bad"))?, Cow::Borrowed(text)))
}

fn check(number: u8) -> Outcome<()> {
    if number > 1 { Err(String::from("big")) } else { Ok(()) }
}

fn find(words: &[u8]) -> Option<Word> {
    words.first().map(|_| Word::End)
}

fn cart() -> Cart<bool> {
    Cart { total: 180, words: vec![Word::Number(-3), Word::End], extra: false }
}

fn counts() -> BTreeMap<&'static str, &'static [u8]> {
    vec![("a", &[7, 1][..])].into_iter().collect()
}

fn evens(below: u8) -> impl Iterator<Item = u8> + Clone {
    (0..below).filter(|each| each % 2 == 0)
}

fn adder(more: u8) -> impl Fn(u8) -> u8 {
    move |number| number + more
}

async fn later(text: &str) -> Option<usize> {
    Some(text.find('b')? + 1)
}

fn push(list: &mut Vec<u8>) {
    #[cfg(windows)]
    list.clear();
    list.push(1) // with no semicolon
}

fn wait<F: Future>(future: F) -> Poll<F::Output> {
    Box::pin(future).as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

fn main() {
    let mut own = Cart { total: 1, words: vec![Word::End], extra: 'e' };
    let mut list = Vec::new();
    push(&mut list);
    println!("{:?} {:?} {:?}", own.words().to_vec(), own.extra().clone(), own.with(5).total);
    println!("{:?} {} {} {:?}", 1.price(), most(), early("abc"), kinds::hidden());
    println!("{:?} {:?} {:?}", parse("4"), parse("x"), check(2));
    println!("{:?} {:?} {:?}", find(&[]), find(&[1]), counts());
    println!("{:?}", cart());
    println!("{:?} {} {:?} {:?} {}", evens(5).collect::<Vec<_>>(), adder(1)(1), wait(later("ab")), list, line!());
}
