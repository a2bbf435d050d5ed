//! The client's requests about methods.

use std::path::PathBuf;
use std::time::Duration;

use opkit_hns::Sources;
use opkit_sdk_schema::Run;
use reqwest::Method;
use serde_json::json;

use super::{Client, Repeat, absolute, segment};
use crate::methods::{AllowanceChange, Installation, MethodDetails, MethodRun, MethodSummary};
use crate::{Result, ids};

fn method_path(reference: &str) -> String {
    format!("/api/methods/{}", segment(reference))
}

fn from_here(project: Option<PathBuf>) -> Result<Option<PathBuf>> {
    project.map(|path| absolute(&path).map(Into::into)).transpose()
}

impl Client {
    pub async fn methods(&self) -> Result<Vec<MethodSummary>> {
        self.get_member("/api/methods", "methods").await
    }

    /// With so many of its latest `runs`.
    pub async fn method(&self, reference: &str, runs: u8) -> Result<MethodDetails> {
        self.get(&format!("{}?runs={runs}", method_path(reference))).await
    }

    pub async fn install_method(&self, sources: &Sources) -> Result<Installation> {
        self.call(Method::POST, "/api/methods", json!(sources), Repeat::Harmless).await
    }

    pub async fn uninstall_method(&self, reference: &str) -> Result<MethodSummary> {
        self.call(Method::DELETE, &method_path(reference), json!({}), Repeat::Never).await
    }

    pub async fn change_allowances(&self, reference: &str, change: AllowanceChange) -> Result<MethodSummary> {
        let change = AllowanceChange { project: from_here(change.project)?, ..change };
        self.call(
            Method::PUT,
            &format!("{}/allowances", method_path(reference)),
            json!(change),
            Repeat::Harmless,
        )
        .await
    }

    /// Gives the run once it has ended or asked, or `wait` is over.
    pub async fn run_method(&self, reference: &str, request: MethodRun, wait: Duration) -> Result<Run> {
        // The key is what makes a repeat harmless.
        let request_key = Some(request.request_key.unwrap_or_else(ids::random));
        let request = MethodRun { project: from_here(request.project)?, request_key, ..request };
        let path = format!("{}/runs?wait_ms={}", method_path(reference), wait.as_millis());
        self.call(Method::POST, &path, json!(request), Repeat::Harmless).await
    }
}
