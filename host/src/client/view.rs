//! What a client needs in order to stand in for a view, as the MCP server does for MCP Apps.

use std::path::PathBuf;

use opkit_sdk_schema::Document;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Client, Repeat, instance_path};

use crate::{Error, Result};

impl Client {
    /// `digest` is the version that the page belongs to. A replaced one may not save.
    pub async fn save(&self, instance: &str, value: Value, version: u64, digest: &str) -> Result<Document> {
        let body = json!({ "value": value, "version": version, "digest": digest });
        self.call(Method::PUT, &format!("{}/state", instance_path(instance)), body, Repeat::Never).await
    }

    /// The files of one of the versions that are kept of an app.
    pub async fn version_folder(&self, id: &str, digest: &str) -> Result<PathBuf> {
        if !self.application(id).await?.versions.iter().any(|version| version.info.digest == digest) {
            return Err(Error::new("not-found", format!("`{id}` has no such version")));
        }
        Ok(self.home.versions_dir().join(digest))
    }

    /// Proof that someone with the person's token vouched for `claim`. It outlives hosts.
    pub fn seal(&self, claim: &[&str]) -> String {
        hex::encode(Sha256::digest(json!([claim, self.connection.lock().tokens.person]).to_string()))
    }

    pub fn is_sealed(&self, claim: &[&str], seal: &str) -> bool {
        self.seal(claim).as_bytes().ct_eq(seal.as_bytes()).into()
    }
}
