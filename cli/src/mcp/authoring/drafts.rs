//! Drafts on disk. Every path that an agent names passes through here, and none leaves its draft.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use opkit_sdk_schema::manifest::{is_valid_id, is_within, join, normalize_path};
use opkit_sdk_schema::package::is_excluded_name;
use opkit_sdk_schema::{Diagnostic, MANIFEST_FILE, Manifest, limits, words};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

/// A lock file could have the package manager fetch or link anything.
const LOCK_FILES: [&str; 6] =
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];
const VERDICT_FILE: &str = ".opkit/last-verdict.json";

/// Contents by path.
pub type Sources = BTreeMap<String, Vec<u8>>;

pub struct Drafts {
    root: PathBuf,
}

impl Drafts {
    pub fn open(folder: PathBuf) -> Result<Self, Diagnostic> {
        let root = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
        Ok(Self {
            root: root.map_err(|error| Diagnostic::io(format_args!("use {}", folder.display()), &error))?,
        })
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    pub fn all(&self) -> Vec<Draft> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let mut drafts: Vec<Draft> =
            entries.filter_map(|entry| self.place(entry.file_name().to_str()?).ok()).collect();
        drafts.retain(Draft::exists);
        drafts.sort_by(|a, b| a.name.cmp(&b.name));
        drafts
    }

    pub fn find(&self, name: &str) -> Result<Draft, Diagnostic> {
        Some(self.place(name)?).filter(Draft::exists).ok_or_else(|| {
            let all = self.all();
            let hint = match all.is_empty() {
                true => "Make one with `create`.".into(),
                false => words::suggest(name, all.iter().map(|draft| draft.name.as_str())),
            };
            Diagnostic::error("draft/not-found", format!("there is no draft `{name}`")).hint(hint)
        })
    }

    /// Where a draft of this name is or would be.
    pub fn place(&self, name: &str) -> Result<Draft, Diagnostic> {
        if !is_valid_id(name) {
            let problem = Diagnostic::error(
                "draft/invalid-name",
                format!("`{}` cannot name a draft", words::shorten(name, 100)),
            );
            return Err(problem.hint("Use lowercase letters, digits and dashes, such as `reading-list`."));
        }
        Ok(Draft { name: name.into(), folder: self.root.join(name) })
    }

    /// Held from reading a draft to writing it, also against other servers on this folder.
    pub fn lock(&self) -> Result<File, Diagnostic> {
        let locked = File::open(&self.root).and_then(|folder| folder.lock().map(|()| folder));
        locked.map_err(|error| Diagnostic::io("lock the drafts", &error))
    }
}

#[derive(Debug, Clone)]
pub struct Draft {
    pub name: String,
    pub folder: PathBuf,
}

/// How the draft's last check, verification or registration ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub revision: String,
    pub text: String,
}

impl Draft {
    /// A folder that is no app stays out of reach, and so does a link.
    fn exists(&self) -> bool {
        self.folder.symlink_metadata().is_ok_and(|found| found.is_dir())
            && self.folder.join(MANIFEST_FILE).is_file()
    }

    /// The files that an agent may read and write, so without what a build or an install makes.
    pub fn sources(&self) -> Result<Sources, Diagnostic> {
        let output = self.build_output();
        let (mut sources, mut folders, mut bytes) = (Sources::new(), vec![".".to_owned()], 0);
        while let Some(folder) = folders.pop() {
            let unreadable = |error| Diagnostic::io(format_args!("read {folder}"), &error);
            for entry in fs::read_dir(self.folder.join(&folder)).map_err(unreadable)?.flatten() {
                let path = join(&folder, &entry.file_name().to_string_lossy());
                let Ok(found) = entry.metadata() else { continue };
                if reserved(&path, output.as_deref()).is_some() {
                    continue;
                }
                if found.is_dir() {
                    folders.push(path);
                } else if found.is_file() {
                    bytes += found.len() as usize;
                    admit_size(sources.len() + 1, bytes)?;
                    sources.insert(path, fs::read(entry.path()).map_err(unreadable)?);
                }
            }
        }
        Ok(sources)
    }

    pub fn build_output(&self) -> Option<String> {
        let ui = Manifest::parse(&fs::read(self.folder.join(MANIFEST_FILE)).ok()?).value?.ui;
        ui.source.and(Some(ui.root)).filter(|root| !root.is_empty())
    }

    /// The normal form of a path that an agent may write.
    pub fn admit(&self, path: &str, build_output: Option<&str>) -> Result<String, Diagnostic> {
        let refusal = |why: &str| {
            Diagnostic::error("draft/invalid-path", format!("`{}` {why}", words::shorten(path, 200)))
                .hint("Name a source file by its path in the draft, such as `web/main.ts`.")
        };
        let path = normalize_path(path)
            .filter(|path| path != ".")
            .ok_or_else(|| refusal("is not a file inside the draft"))?;
        if let Some(why) = reserved(&path, build_output) {
            return Err(refusal(why));
        }
        if Path::new(&path).ancestors().any(|part| self.folder.join(part).is_symlink()) {
            return Err(refusal("leads through a symlink"));
        }
        Ok(path)
    }

    /// Makes the files `after` out of the files `before`. All are written before any takes its place.
    pub fn replace(&self, before: &Sources, after: &Sources) -> Result<(), Diagnostic> {
        admit_size(after.len(), after.values().map(Vec::len).sum())?;
        let mut staged = Vec::new();
        for (path, contents) in after.iter().filter(|(path, contents)| before.get(*path) != Some(contents)) {
            let target = self.folder.join(path);
            let stage = || {
                if target.is_dir() {
                    return Err(std::io::ErrorKind::IsADirectory.into());
                }
                let parent = target.parent().unwrap_or(&self.folder);
                fs::create_dir_all(parent)?;
                let mut file = tempfile::Builder::new().make_in(parent, |name| File::create_new(name))?;
                file.write_all(contents).map(|()| file.into_temp_path())
            };
            staged.push((stage().map_err(|error| unwritten(path, &error))?, path));
        }
        if let Some((_, path)) = staged.iter().find(|(_, path)| self.folder.join(path).is_dir()) {
            return Err(unwritten(path, &std::io::ErrorKind::IsADirectory.into()));
        }
        for (file, path) in staged {
            file.persist(self.folder.join(path)).map_err(|failure| unwritten(path, &failure.error))?;
        }
        let mut deleted = before.keys().filter(|path| !after.contains_key(*path));
        deleted.try_for_each(|path| {
            fs::remove_file(self.folder.join(path)).map_err(|error| unwritten(path, &error))
        })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        serde_json::from_slice(&fs::read(self.folder.join(VERDICT_FILE)).ok()?).ok()
    }

    /// The caller has the verdict too, so failing to keep it fails nothing.
    pub fn keep(&self, verdict: &Verdict) {
        let _ = fs::create_dir_all(self.folder.join(".opkit"));
        let _ = fs::write(self.folder.join(VERDICT_FILE), serde_json::json!(verdict).to_string());
    }
}

/// Names a state of the sources, for telling whether an edit starts from it.
pub fn revision(sources: &Sources) -> String {
    let mut hash = Xxh3::new();
    std::hash::Hash::hash(sources, &mut hash);
    format!("{:010x}", hash.digest() >> 24)
}

/// Why agents may not touch this path.
fn reserved(path: &str, build_output: Option<&str>) -> Option<&'static str> {
    // Lowercase, since some file systems would take `Node_Modules` for `node_modules`.
    let is_reserved =
        |name: &str| name != ".gitignore" && (is_excluded_name(name) || LOCK_FILES.contains(&name));
    if path.to_lowercase().split('/').any(is_reserved) {
        Some("is hidden, installed or a lock file")
    } else {
        build_output.filter(|output| is_within(path, output)).map(|_| "is made by the build")
    }
}

fn admit_size(files: usize, bytes: usize) -> Result<(), Diagnostic> {
    if files <= limits::PACKAGE_FILES && bytes <= limits::PACKAGE_BYTES {
        return Ok(());
    }
    let message = format!(
        "a draft holds at most {} in {} files",
        limits::size(limits::PACKAGE_BYTES),
        limits::PACKAGE_FILES
    );
    Err(Diagnostic::error("package/too-large", message).hint("Leave out what the app does not need."))
}

fn unwritten(path: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::io(format_args!("write {path}"), error)
}
