//! Which of a folder's files make the package.

use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use crate::manifest::{is_within, join};
use crate::{Checked, Diagnostic, MANIFEST_FILE, limits};

/// A folder that holds a file of this name is one of opkit's reports, and no part of a package.
pub const REPORT_MARKER: &str = ".opkit-report";
/// Nor is an XML file that opens with `<testsuites name="opkit verify"`.
pub const JUNIT_SUITES_NAME: &str = "opkit verify";

/// How many folders may be walked for each file that a package may hold.
const FOLDERS_PER_FILE: usize = 5;

/// Whether a file or folder of this name is left out of every package.
pub fn is_excluded_name(name: &str) -> bool {
    name.starts_with('.') || name.ends_with(".pyc") || matches!(name, "node_modules" | "__pycache__")
}

/// Whether a folder is a Python environment, given a way to ask for its entries.
pub fn is_environment(has: impl Fn(&str) -> bool) -> bool {
    has("pyvenv.cfg") || has("conda-meta")
}

/// The package's paths, sorted, and their size together. There is no value when the folder is past a limit.
pub(super) fn list_files(root: &Path, ui_root: &str) -> Checked<(Vec<String>, u64)> {
    let mut walk = Walk {
        root,
        ui_root,
        open: Vec::new(),
        files: Vec::new(),
        bytes: 0,
        folders: 0,
        findings: Vec::new(),
    };
    match walk.folder(".", root.to_owned(), false) {
        Ok(()) => {
            walk.files.sort_unstable();
            walk.findings.sort_by(|a, b| a.file.cmp(&b.file));
            Checked::new((walk.files, walk.bytes), walk.findings)
        }
        Err(refusal) => refusal.into(),
    }
}

struct Walk<'a> {
    root: &'a Path,
    ui_root: &'a str,
    /// The folders being walked, outermost first: each one's real path and its `.gitignore`.
    open: Vec<(PathBuf, Gitignore)>,
    files: Vec<String>,
    bytes: u64,
    folders: usize,
    findings: Vec<Diagnostic>,
}

impl Walk<'_> {
    /// `ignored` marks a folder that is entered only because `ui.root` lies in it.
    fn folder(&mut self, path: &str, real: PathBuf, ignored: bool) -> Result<(), Diagnostic> {
        let unreadable = |error| Diagnostic::io(format_args!("read the folder {path}"), &error).in_file(path);
        let entries = fs::read_dir(&real).map_err(unreadable)?;
        let named = entries.map(|entry| entry.map(|entry| (entry.file_name(), entry)));
        let entries: Vec<_> = named.collect::<Result<_, _>>().map_err(unreadable)?;
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let is_foreign = is_environment(has) || has(REPORT_MARKER) && !has(MANIFEST_FILE);
        if is_foreign && !is_within(self.ui_root, path) {
            return Ok(());
        }
        // Links can make a few folders appear under endless names.
        self.folders += 1;
        check_size(self.folders / FOLDERS_PER_FILE, 0, path)?;
        let rules = match has(".gitignore") {
            true => Gitignore::new(self.root.join(join(path, ".gitignore"))).0,
            false => Gitignore::empty(),
        };
        self.open.push((real, rules));
        for (name, entry) in &entries {
            self.entry(path, name, entry, ignored)?;
        }
        self.open.pop();
        Ok(())
    }

    fn entry(
        &mut self,
        folder: &str,
        name: &OsStr,
        entry: &DirEntry,
        in_ignored: bool,
    ) -> Result<(), Diagnostic> {
        if is_excluded_name(&name.to_string_lossy()) {
            return Ok(());
        }
        let path = join(folder, &name.to_string_lossy());
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        let metadata = if is_link { fs::metadata(entry.path()) } else { entry.metadata() };
        let is_folder = metadata.as_ref().is_ok_and(fs::Metadata::is_dir);
        let ignored = !self.is_always_kept(&path) && (in_ignored || self.is_ignored(&path, is_folder));
        if ignored && !(is_folder && is_within(self.ui_root, &path)) {
            return Ok(());
        }
        if name.to_str().is_none() {
            let finding = Diagnostic::error("package/invalid-name", "this file's name is not UTF-8");
            self.findings.push(finding.hint("Rename it.").in_file(path));
            return Ok(());
        }
        let real = if is_link { self.follow(&path, entry) } else { Some(entry.path()) };
        // An editor's temporary file may be gone by now.
        let (Some(real), Ok(metadata)) = (real, metadata) else { return Ok(()) };
        if is_folder {
            return self.folder(&path, real, ignored);
        }
        if !metadata.is_file() || is_junit_report(&path, &real) {
            return Ok(());
        }
        self.bytes += metadata.len();
        check_size(self.files.len() + 1, self.bytes, &path)?;
        self.files.push(path);
        Ok(())
    }

    /// A built page is usually ignored by git, yet is what the package is for. With the whole package
    /// as `ui.root`, sparing it would switch `.gitignore` off and serve what the author keeps private.
    fn is_always_kept(&self, path: &str) -> bool {
        path == MANIFEST_FILE || self.ui_root != "." && is_within(path, self.ui_root)
    }

    fn is_ignored(&self, path: &str, is_folder: bool) -> bool {
        let full = self.root.join(path);
        let mut verdicts = self.open.iter().rev().map(|(_, rules)| rules.matched(&full, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// Where a link leads, if that is somewhere in the package.
    fn follow(&mut self, path: &str, link: &DirEntry) -> Option<PathBuf> {
        let problem = match link.path().canonicalize() {
            Err(_) => "leads nowhere",
            Ok(real) if self.open.iter().any(|(open, _)| *open == real) => "leads in a circle",
            Ok(real) => match real.strip_prefix(self.root) {
                Err(_) => "leaves the package",
                Ok(inside) if inside.iter().any(|part| part.to_string_lossy().starts_with('.')) => {
                    "leads to a hidden file"
                }
                Ok(_) => return Some(real),
            },
        };
        let finding = Diagnostic::error("package/symlink", format!("the symlink `{path}` {problem}"));
        self.findings.push(finding.hint("Replace it with a copy, or name it in .gitignore.").in_file(path));
        None
    }
}

fn is_junit_report(path: &str, real: &Path) -> bool {
    let mut head = Vec::new();
    path.ends_with(".xml")
        && fs::File::open(real).and_then(|file| file.take(200).read_to_end(&mut head)).is_ok()
        && String::from_utf8_lossy(&head).contains(&format!("<testsuites name=\"{JUNIT_SUITES_NAME}\""))
}

/// Refuses a package that has grown to this many files and bytes with the one at `reached_at`.
pub fn check_size(files: usize, bytes: u64, reached_at: &str) -> Result<(), Diagnostic> {
    let limit = if bytes > limits::PACKAGE_BYTES as u64 {
        limits::size(limits::PACKAGE_BYTES)
    } else if files > limits::PACKAGE_FILES {
        format!("{} files", limits::PACKAGE_FILES)
    } else {
        return Ok(());
    };
    let message = format!("the package is past the limit of {limit}, reached at `{reached_at}`");
    Err(Diagnostic::error("package/too-large", message)
        .hint("Name what the app does not need in .gitignore, or move it out of the folder."))
}
