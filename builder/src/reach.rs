//! Which of the machine's files a build may put into a page.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::graph::{Key, Role};

/// Who wrote the app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Trust {
    /// The person who runs opkit, or somebody whose app they chose. Code may come from outside the
    /// folder, as in a monorepo, and `check` runs the project's `tsc`.
    #[default]
    Author,
    /// An agent that may only edit the folder. Nothing comes from outside it but installed packages,
    /// those come from the registry alone, and none of the project's programs is run.
    Draft,
}

pub(crate) struct Reach {
    pub trust: Trust,
    root: PathBuf,
    /// The real paths of the `node_modules` folders at and above the root.
    installed: Vec<PathBuf>,
}

impl Reach {
    pub fn new(root: &Path, trust: Trust) -> Self {
        let installed =
            root.ancestors().filter_map(|folder| folder.join("node_modules").canonicalize().ok()).collect();
        Self { trust, root: root.to_owned(), installed }
    }

    /// Data such as `../../.ssh/id_ed25519?raw` is never within reach: a page could send it on.
    pub fn allows(&self, importer: &Key, target: &Key) -> bool {
        let is_code = matches!(target.role, Role::Script | Role::Package(_) | Role::Sheet | Role::SheetText);
        let is_linked_package = || {
            !importer.is_installed() && importer.role != Role::Sdk && !importer.file().starts_with(&self.root)
        };
        match self.trust {
            _ if matches!(target.role, Role::Sdk | Role::Empty | Role::Glob(_))
                || self.holds(target.file()) =>
            {
                true
            }
            Trust::Author => is_code || target.is_installed() || is_linked_package(),
            Trust::Draft => false,
        }
    }

    fn holds(&self, file: &Path) -> bool {
        let is_visible = |inside: &Path| {
            inside
                .iter()
                .take_while(|name| *name != "node_modules")
                .all(|name| !name.as_encoded_bytes().starts_with(b"."))
        };
        file.strip_prefix(&self.root).is_ok_and(is_visible)
            || self.installed.iter().any(|folder| file.starts_with(folder))
    }
}
