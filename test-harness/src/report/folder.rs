//! The report as files.

use std::path::Path;
use std::{fs, io};

use opkit_sdk_schema::package::REPORT_MARKER;
use serde_json::json;

use super::Report;

impl Report {
    pub const PAGE: &str = "index.html";

    /// Writes `index.html`, and `report.json` with the members that `--json` prints.
    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        // The marker keeps a folder out of the package, which must not befall one with other files.
        if fs::read_dir(folder)?.next().is_none() {
            fs::write(folder.join(REPORT_MARKER), "")?;
        }
        let Self { diagnostics, digest, cases, coverage, .. } = self;
        let report = json!({ "ok": self.ok(), "diagnostics": diagnostics, "digest": digest, "cases": cases, "coverage": coverage });
        fs::write(folder.join("report.json"), format!("{report:#}\n"))?;
        fs::write(folder.join(Self::PAGE), self.html())
    }
}
