use std::path::{Path, PathBuf};

/// The folders that a backend reaches beside the system's.
#[derive(Debug, Clone)]
pub struct Reach {
    /// Read-only: the interpreter, the dependencies and the package.
    pub code: Vec<PathBuf>,
    pub project_read: Option<PathBuf>,
    pub project_write: Option<PathBuf>,
    pub files: Option<PathBuf>,
    /// Left out of the project when they lie inside it.
    pub private: Vec<PathBuf>,
    /// Holds the temporary folders of the parent and its runs.
    pub scratch: PathBuf,
    /// The temporary folder of the import, whose files each run may need.
    pub import_tmp: PathBuf,
}

impl Reach {
    /// Follows links, so that paths can be compared.
    pub(super) fn resolved(self) -> Self {
        let real = |path: PathBuf| path.canonicalize().ok();
        Self {
            project_read: self.project_read.and_then(real),
            project_write: self.project_write.and_then(real),
            files: self.files.and_then(real),
            private: self.private.into_iter().filter_map(real).collect(),
            ..self
        }
    }

    /// The private folders below `folder`.
    pub(super) fn private_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.private.iter().filter(move |private| private.starts_with(folder))
    }

    /// Whether the path is in a temporary folder or in `context.files`.
    pub(super) fn owns(&self, path: &Path) -> bool {
        path.starts_with(&self.scratch) || self.files.as_ref().is_some_and(|files| path.starts_with(files))
    }

    pub(super) fn may_change(&self, path: &Path) -> bool {
        self.owns(path) || self.may_change_in_project(path)
    }

    /// The project itself stays in its place, and so do the folders that lead to a private one.
    pub(super) fn may_replace_in_project(&self, path: &Path) -> bool {
        self.may_change_in_project(path)
            && self.project_write.as_deref() != Some(path)
            && self.private_within(path).next().is_none()
    }

    fn may_change_in_project(&self, path: &Path) -> bool {
        self.project_write.as_ref().is_some_and(|project| {
            path.strip_prefix(project)
                .is_ok_and(|inner| !inner.iter().any(|name| name.eq_ignore_ascii_case(".git")))
                && !self.private_within(project).any(|private| path.starts_with(private))
        })
    }
}
