//! The bridge, the view, the launcher, the management page and the inspector, in a real browser.

mod bridge;
mod guards;
mod inspector;
mod launcher;
mod management;
mod surfaces;
mod view;

use std::process::Command;

use opkit_host::{Client, Home, PassRecord, RegisterOptions, Verified};
use opkit_sdk_schema::{Candidate, Package};
use opkit_test_harness::browser::{Browser, Page};
use reqwest::Method;
use serde_json::{Value, json};

use crate::hosted::support::Served;
use crate::support::Sandbox;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// An app with no build step, which knows only the contract's bridge and Python.
fn write_plain(sandbox: &Sandbox, folder: &str) {
    sandbox
        .write(&format!("{folder}/application.json"), include_str!("plain/application.json"))
        .write(&format!("{folder}/index.html"), include_str!("plain/index.html"))
        .write(&format!("{folder}/backend.py"), include_str!("plain/backend.py"));
}

/// The plain app's page without its backend. `fields` adds to the manifest or overrides it.
fn write_static(sandbox: &Sandbox, name: &str, fields: Value) {
    let id = format!("test.{}", name.to_lowercase());
    let mut manifest =
        json!({ "id": id, "title": name, "version": "1.0.0", "capabilities": ["storage.app"] });
    manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    sandbox
        .write(&format!("{name}/application.json"), manifest.to_string())
        .write(&format!("{name}/index.html"), include_str!("plain/index.html"));
}

/// Registers a folder with the running host on a pass record alone: verifying has tests of its own.
async fn register(sandbox: &Sandbox, folder: &str) -> Outcome {
    let package = Package::read(&sandbox.path(folder)).value.unwrap();
    let candidate = Candidate::snapshot(&package).unwrap();
    let home = Home::at(sandbox.home())?;
    home.record_pass(&PassRecord::new(candidate.digest(), vec![], vec![]))?;
    let verified = Verified::from_record(&home, candidate)?;
    let options =
        RegisterOptions { source: sandbox.path(folder).display().to_string(), ..Default::default() };
    Client::connect(home).await?.register(&verified, options).await?;
    Ok(())
}

/// What a test in a browser needs of a host.
impl Served {
    fn preview_command(sandbox: &Sandbox, folder: &str, port: &str) -> Command {
        sandbox.command(&["host", "--preview", folder, "--home", "preview-home", "--port", port])
    }

    fn preview(sandbox: &Sandbox, folder: &str) -> Self {
        Self::spawn(Self::preview_command(sandbox, folder, "0"))
    }

    async fn call(&self, method: Method, path: &str, body: Value) -> Outcome<Value> {
        let request = http().request(method, format!("{}{path}", self.origin)).bearer_auth(&self.token);
        let request = if body.is_null() { request } else { request.json(&body) };
        let response = request.send().await?;
        let (status, text) = (response.status(), response.text().await?);
        assert!(status.is_success(), "{path}: {text}");
        Ok(serde_json::from_str(&text)?)
    }

    async fn open_app(&self, id: &str) -> Outcome<Value> {
        self.call(Method::POST, &format!("/api/applications/{id}/open"), json!({})).await
    }

    async fn new_instance(&self) -> Outcome<Value> {
        self.call(Method::POST, "/api/preview/instances", json!({})).await
    }

    fn view_url(&self, opened: &Value) -> String {
        format!("{}/view/{}#token={}", self.origin, opened["instance_id"].as_str().unwrap(), self.token)
    }

    async fn view(&self, browser: &Browser, opened: &Value) -> Outcome<Page> {
        let page = browser.open(&self.view_url(opened)).await?;
        wait_for_phase(&page, "connected").await?;
        Ok(page)
    }
}

fn http() -> reqwest::Client {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

async fn wait_for_phase(page: &Page, phase: &str) -> Outcome {
    page.wait_until(&format!("document.documentElement.dataset.view === '{phase}'")).await?;
    Ok(())
}

/// What the body of an async function returns in the app's frame.
async fn in_app(page: &Page, body: &str) -> Outcome<Value> {
    let frame = page.frame_with("window.openprogramApp && document.readyState !== 'loading'").await?;
    Ok(page.evaluate_in(&frame, &format!("(async () => {{ {body} }})()")).await?)
}

async fn save_note(page: &Page, text: &str) -> Outcome {
    page.fill("Note", text).await?;
    page.click("Save").await?;
    page.wait_for_text(&format!("Stored: {text}")).await?;
    Ok(())
}
