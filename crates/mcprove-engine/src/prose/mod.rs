//! Reading names and descriptions: words, sentences and identifiers. Only English is understood.

mod text;
mod word;

pub(crate) use text::{Token, around, excerpt, is_english, list, sentences, tokens};
pub(crate) use word::{among, is_filler, plain_stem, singular, stem, words};
