//! Reading a server's messages: what each one answers, and whether it has the right shape.

pub(crate) mod envelope_rows;
mod layouts;
#[cfg(test)]
mod official;
pub(crate) mod shape;
pub(crate) mod traffic;
