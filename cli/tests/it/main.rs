//! Tests of the built binary, as users run it.

mod apps;
mod author;
mod corpus;
mod dependencies;
mod design;
mod dev;
mod docs;
mod doctor;
mod hosted;
mod mcp;
mod methods;
mod new;
mod sdk;
mod shell;
mod support;
mod surfaces;
mod usage;
mod verify;
