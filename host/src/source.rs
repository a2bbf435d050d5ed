//! Where a package comes from: a folder, or a git repository.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use opkit_sdk_schema::manifest::normalize_path;
use tempfile::TempDir;

use crate::error::Doing;
use crate::{Error, Home, Result, project};

const GIT_SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Folder(PathBuf),
    /// Written `URL`, `URL#BRANCH_OR_TAG`, `URL#BRANCH_OR_TAG:FOLDER` or `URL#:FOLDER`.
    Git {
        url: String,
        reference: String,
        folder: String,
    },
}

/// A source's files on this machine.
pub struct Checkout {
    pub folder: PathBuf,
    /// What the catalog records as the source.
    pub source: String,
    clone: Option<TempDir>,
}

impl Checkout {
    /// The `opkit` arguments that verify and register it.
    pub fn register_arguments(&self, allow: &[String], trust: bool, replace: bool) -> Vec<OsString> {
        let mut arguments =
            vec!["register".into(), self.folder.clone().into(), format!("--source={}", self.source).into()];
        arguments.extend(allow.iter().map(|glob| format!("--allow={glob}").into()));
        arguments.extend(trust.then(|| "--trust".into()));
        arguments.extend(replace.then(|| "--replace".into()));
        arguments
    }

    /// Leaves a clone in place until it is pruned.
    pub fn keep(self) {
        let _ = self.clone.map(TempDir::keep);
    }
}

impl Source {
    pub fn parse(text: &str) -> Self {
        let has_scheme = text.split_once("://").is_some_and(|(scheme, _)| GIT_SCHEMES.contains(&scheme));
        let is_scp_style =
            text.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        if !has_scheme && !is_scp_style {
            return Self::Folder(text.into());
        }
        let (url, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (reference, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
        Self::Git { url: url.into(), reference: reference.into(), folder: folder.into() }
    }

    /// Another branch or tag of the same repository is the same source.
    pub fn same(left: &str, right: &str) -> bool {
        let identity = |text| match Self::parse(text) {
            Self::Folder(path) => (String::new(), Some(path)),
            Self::Git { url, folder, .. } => (
                url.trim_end_matches('/').trim_end_matches(".git").to_owned(),
                normalize_path(&folder).map(Into::into),
            ),
        };
        identity(left) == identity(right)
    }

    /// A folder must be named by its absolute path.
    pub async fn fetch(text: &str, home: &Home) -> Result<Checkout> {
        match Self::parse(text) {
            Self::Folder(path) => {
                let folder = project::absolute(&path)?.canonicalize().map_err(|_| {
                    Error::new("source/not-found", format!("there is no folder {text}"))
                        .hint("Name an app's folder, or a git URL.")
                })?;
                Ok(Checkout { source: project::text(folder.clone())?, folder, clone: None })
            }
            Self::Git { url, reference, folder } => {
                let clone = home.stage()?;
                clone_into(&url, &reference, clone.path()).await?;
                let root = clone.path().canonicalize().doing("find", clone.path())?;
                let inner = root.join(&folder).canonicalize().ok().filter(|inner| inner.starts_with(&root));
                let folder = inner.ok_or_else(|| {
                    Error::new("source/not-found", format!("{url} has no folder `{folder}`"))
                })?;
                Ok(Checkout { folder, source: text.into(), clone: Some(clone) })
            }
        }
    }
}

async fn clone_into(url: &str, reference: &str, folder: &Path) -> Result<()> {
    let has_secret = |url: url::Url| {
        url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty())
    };
    if url::Url::parse(url).is_ok_and(has_secret) {
        return Err(Error::new(
            "source/credentials",
            "the URL holds credentials, which would be stored and shown",
        )
        .hint("Leave them out, and use a git credential helper or SSH."));
    }
    let mut git = tokio::process::Command::new("git");
    git.args(["clone", "--quiet", "--depth=1"]);
    if !reference.is_empty() {
        git.arg(format!("--branch={reference}"));
    }
    git.args(["--", url]).arg(folder).env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).kill_on_drop(true);
    let output = git.output().await.map_err(|error| {
        Error::new("machine/git", format!("cannot run git: {error}"))
            .hint("Install git, or install from a folder.")
    })?;
    if output.status.success() {
        return Ok(());
    }
    let printed = String::from_utf8_lossy(&output.stderr);
    let cause = printed.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(printed.trim());
    Err(Error::new("source/git", format!("cannot clone {url}: {cause}"))
        .hint("Check the URL, and that `git clone` works with it."))
}
