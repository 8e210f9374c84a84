//! Reading a server's messages: what each one answers, and whether it has the right shape.

mod layouts;
#[cfg(test)]
mod official;
pub(crate) mod shape;
pub(crate) mod traffic;
