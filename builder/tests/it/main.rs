//! Apps in, diagnostics and files out. What the built pages do is tested in a browser, with the binary.

mod caching;
mod checks;
mod imports;
mod live;
mod output;
mod properties;
mod support;
