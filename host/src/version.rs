//! A package under its digest, ready to be served and run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Candidate, Capability, Manifest, Operation, words};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::catalog::VersionRow;
use crate::db::blocking;
use crate::error::Doing;
use crate::runner::Backend;
use crate::{Error, Home, Result, disk, files};

pub struct Version {
    backend: Backend,
    /// A preview's files, which stay in memory until Python needs them.
    unwritten: Option<(Arc<Candidate>, Home)>,
    written: OnceCell<()>,
    /// The same digest as it was registered before, while runs still use that: its files must stay.
    earlier: Mutex<Option<Arc<Version>>>,
    /// Compiled on first use: an app may declare hundreds of operations.
    validators: Mutex<HashMap<(String, Side), Validator>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Input,
    Output,
}

impl Version {
    pub fn in_folder(row: &VersionRow, root: PathBuf) -> Self {
        let VersionRow { info, manifest, resolution } = row.clone();
        let backend = Backend { digest: info.digest, root, manifest, trusted: info.trusted, resolution };
        Self {
            backend,
            unwritten: None,
            written: OnceCell::new(),
            earlier: Mutex::default(),
            validators: Mutex::default(),
        }
    }

    pub fn in_memory(row: &VersionRow, candidate: Candidate, home: &Home) -> Self {
        let root = home.versions_dir().join(candidate.digest());
        Self { unwritten: Some((Arc::new(candidate), home.clone())), ..Self::in_folder(row, root) }
    }

    pub fn digest(&self) -> &str {
        &self.backend.digest
    }

    pub fn manifest(&self) -> &Manifest {
        &self.backend.manifest
    }

    pub fn is_trusted(&self) -> bool {
        self.backend.trusted
    }

    pub fn succeed(self: &Arc<Self>, earlier: Option<Arc<Self>>) {
        if let Some(earlier) = earlier.filter(|earlier| !Arc::ptr_eq(earlier, self) && earlier.is_in_use()) {
            *self.earlier.lock() = Some(earlier);
        }
    }

    /// Whether anything holds it beside its one keeper.
    pub fn is_in_use(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1 || self.earlier.lock().as_ref().is_some_and(Self::is_in_use)
    }

    pub fn require(&self, capability: Capability) -> Result<()> {
        if self.manifest().can(capability) { Ok(()) } else { Err(Error::not_declared(capability)) }
    }

    pub fn operation(&self, name: &str) -> Result<&Operation> {
        let Manifest { id, operations, .. } = self.manifest();
        operations.get(name).ok_or_else(|| {
            let error = Error::new(
                "not-found",
                format!("`{id}` declares no operation `{}`", words::shorten(name, 100)),
            );
            match operations.is_empty() {
                true => error,
                false => error.hint(words::suggest(name, operations.keys().map(String::as_str))),
            }
        })
    }

    pub fn validate(&self, name: &str, side: Side, value: &Value) -> Result<()> {
        let operation = self.operation(name)?;
        let (schema, code, noun) = match side {
            Side::Input => (&operation.input, "invalid-input", "input"),
            Side::Output => (&operation.output, "invalid-result", "result"),
        };
        let refuse = |mismatch| {
            Error::new(code, format!("the {noun} of `{name}` does not fit its schema: {mismatch}"))
        };
        let key = (name.to_owned(), side);
        let known = self.validators.lock().get(&key).cloned();
        let validator = known.map_or_else(|| Validator::new(schema), Ok).map_err(refuse)?;
        self.validators.lock().insert(key, validator.clone());
        validator.validate(value).map_err(refuse)
    }

    /// What a page gets for a path under `ui.root`.
    pub async fn ui_file(&self, path: &str) -> Option<Bytes> {
        match &self.unwritten {
            Some((candidate, _)) => candidate.ui_file(path).cloned().map(Bytes::from_owner),
            None => {
                let (root, path) = (self.backend.root.clone(), self.manifest().ui_path(path)?);
                blocking(move || Ok(files::read_beneath(&root, path.as_ref()).ok().map(Into::into)))
                    .await
                    .ok()?
            }
        }
    }

    pub async fn backend(&self) -> Result<Backend> {
        if let Some((candidate, home)) = self.unwritten.clone() {
            let root = self.backend.root.clone();
            let write = move || {
                if root.exists() {
                    return Ok(());
                }
                let staged = home.stage()?;
                candidate.write_to(staged.path()).doing("write", staged.path())?;
                disk::make_folder(&home.versions_dir())?;
                std::fs::rename(staged.path(), &root).doing("write", &root)
            };
            self.written.get_or_try_init(|| blocking(write)).await?;
        }
        Ok(self.backend.clone())
    }
}
