//! The source of `@opkit/sdk`, embedded so that apps install nothing.

use include_dir::{Dir, include_dir};

pub(crate) static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/sdk");

/// One source file, such as `index.ts`.
pub fn file(path: &str) -> Option<&'static str> {
    SDK.get_file(path)?.contents_utf8()
}
