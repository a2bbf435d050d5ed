//! Tests of the built binary, as users run it.

mod new;
mod support;
mod usage;
