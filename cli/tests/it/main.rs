//! Tests of the built binary, as users run it.

mod apps;
mod author;
mod corpus;
mod dev;
mod doctor;
mod hosted;
mod new;
mod sdk;
mod support;
mod usage;
mod verify;
