//! Reading a server's messages: what each one answers, and whether it has the right shape.

pub(crate) mod dialogue;
pub(crate) mod envelope_rows;
pub(crate) mod feature_rows;
mod layouts;
#[cfg(test)]
mod official;
pub(crate) mod shape;
pub(crate) mod traffic;
