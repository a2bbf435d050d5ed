use opkit_sdk_schema::Package;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::{Sandbox, repository};

/// The folders of `templates/`, so that a template which `new` does not offer fails the tests.
pub fn template_names() -> Vec<String> {
    let entries = std::fs::read_dir(repository().join("templates")).unwrap().map(Result::unwrap);
    let apps = entries.filter(|entry| entry.path().join("application.json").exists());
    apps.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

#[test]
fn new_says_what_it_made_and_what_comes_next() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.opkit(&["new", "my-notes"]));
    insta::assert_snapshot!(sandbox.opkit(&["new", "apps/sums", "--template", "calculator", "--json"]));
}

#[test]
fn every_template_is_a_clean_package_with_its_editor_files() {
    let sandbox = Sandbox::new();
    for name in template_names() {
        sandbox.opkit(&["new", &name, "--template", &name]).succeeded();
        let package = Package::read(&sandbox.path(&name));
        assert_eq!(package.diagnostics, [], "{name}");
        assert!(!package.value.unwrap().scenarios.is_empty(), "{name}");
        for file in
            ["AGENTS.md", ".gitignore", "web/tokens.css", ".opkit/sdk/index.ts", ".opkit/operations.d.ts"]
        {
            assert!(sandbox.path(&name).join(file).is_file(), "{name} lacks {file}");
        }
    }
}

#[test]
fn nothing_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("taken/backend.py", "mine").write("file", "mine").write("repo/.gitignore", "mine");

    insta::assert_snapshot!(sandbox.opkit(&["new", "taken"]));
    assert_eq!(std::fs::read_dir(sandbox.path("taken")).unwrap().count(), 1);
    assert_eq!(sandbox.opkit(&["new", "file"]).status, 1);
    let in_place = sandbox.finish(sandbox.command(&["new", ".", "--json"]).current_dir(sandbox.path("repo")));
    assert_eq!(in_place.succeeded().json()["id"], "local.repo");

    for file in ["taken/backend.py", "file", "repo/.gitignore"] {
        assert_eq!(sandbox.read(file), "mine");
    }
}

#[test]
fn a_bad_request_is_explained_and_makes_no_folder() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.opkit(&["new", "app", "--template", "note"]));
    insta::assert_snapshot!(sandbox.opkit(&["new", "app", "--id", "My App"]));
    insta::assert_snapshot!(sandbox.opkit(&["new", "app", "--title", ""]));
    assert!(!sandbox.path("app").exists());
}

#[test]
fn a_failure_halfway_takes_back_what_was_written() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.opkit", "a file where the editor files go");
    assert_eq!(sandbox.opkit(&["new", "app"]).status, 1);
    assert_eq!(std::fs::read_dir(sandbox.path("app")).unwrap().count(), 1);
}

#[test]
fn a_title_stays_text_in_every_file() {
    let sandbox = Sandbox::new();
    let title = r#"</title><b>"Zoë's" \ 笔记 & %ID% %TITLE%"#;
    sandbox.opkit(&["new", "app", "--title", title]).succeeded();
    assert_eq!(Package::read(&sandbox.path("app")).value.unwrap().manifest.title, title);
    let escaped = r"&lt;/title&gt;&lt;b&gt;&quot;Zoë&#x27;s&quot; \ 笔记 &amp; %ID% %TITLE%";
    assert!(sandbox.read("app/web/index.html").contains(&format!("<h1>{escaped}</h1>")));
}

#[test]
fn folder_names_give_readable_and_distinct_ids() {
    let sandbox = Sandbox::new();
    let made = ["reading_list", "Q3 \"plan\" <draft>", "2027", "笔记", "日记"].map(|name| {
        let app = sandbox.opkit(&["new", name, "--json"]).succeeded().json();
        json!([app["id"], app["title"]]).to_string()
    });
    insta::assert_snapshot!(made.join("\n"));
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_folder_name_makes_a_clean_package(name in "[^/.\\x00][^/\\x00]{0,40}|[a-z_-]{1,250}") {
        let sandbox = Sandbox::new();
        sandbox.opkit(&["new", "--", &name]).succeeded();
        prop_assert_eq!(Package::read(&sandbox.path(&name)).diagnostics, []);
    }
}
