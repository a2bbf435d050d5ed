//! Tests of the built binary, as users run it.

mod support;
mod usage;
