//! What the probes recorded, which is all that a rule may read.

pub(crate) struct Observations;
