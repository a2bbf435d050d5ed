//! Tests of the built binary, as users run it.

mod author;
mod new;
mod support;
mod usage;
