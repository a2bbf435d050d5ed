//! Any text as a path or URL: none leaves its root, and the builder reads one as a browser does.
#![no_main]

#[allow(dead_code, reason = "the builder keeps it private, and depending on it would build a bundler")]
#[path = "../../builder/src/url.rs"]
mod builder;

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use opkit_sdk_schema::Candidate;
use opkit_sdk_schema::manifest::{HttpsPermission, normalize_path};
use percent_encoding::percent_decode_str;
use tempfile::TempDir;
use url::Url;

const PUBLIC: &[u8] = b"public";

/// One app that serves its whole folder, and one that serves `web`.
static APPS: LazyLock<[Candidate; 2]> = LazyLock::new(|| {
    [(".", &["app.py", "web/app.py"][..]), ("web", &["secret", "app.py", "web/app.py"])].map(
        |(root, private)| {
            let manifest =
                format!(r#"{{"id": "a", "title": "A", "version": "1", "ui": {{"root": "{root}"}}}}"#);
            let fixed = [
                ("application.json", manifest.as_bytes()),
                ("scenarios/a.json", br#"{"steps": [{"reopen": true}]}"#),
                ("web/.env", b""),
                ("web/page.html", PUBLIC),
            ];
            let files = fixed.into_iter().chain(private.iter().map(|path| (*path, &[][..])));
            Candidate::from_files(files.map(|(path, bytes)| (path.into(), bytes.into())).collect()).unwrap()
        },
    )
});

static DISK: LazyLock<TempDir> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let at = |path| folder.path().join(path);
    fs::create_dir_all(at("root/web")).unwrap();
    fs::write(at("secret"), "").and(fs::write(at("root/web/page.html"), PUBLIC)).unwrap();
    symlink("../secret", at("root/link")).and(symlink("..", at("root/up"))).unwrap();
    folder
});

fn stays_in_its_root(path: &str) {
    assert!(APPS.iter().filter_map(|app| app.ui_file(path)).all(|bytes| **bytes == *PUBLIC));
    if let Ok(bytes) = opkit_host::read_beneath(&DISK.path().join("root"), path.as_ref()) {
        assert_eq!(bytes, PUBLIC);
    }
    for inside in [normalize_path(path), builder::join("web/page.html", path)].into_iter().flatten() {
        assert!(!inside.starts_with('/') && inside.split('/').all(|part| part != ".."), "{inside}");
    }
}

fn stays_in_its_scope(text: &str) {
    let prefix = "https://example.org/web/";
    let scope = HttpsPermission { prefix: prefix.into(), methods: vec!["GET".into()], reason: String::new() };
    let Ok(url) = Url::parse(prefix).unwrap().join(text) else { return };
    if opkit_host::scope_covers(&scope, &"GET".parse().unwrap(), &url) {
        let decoded = percent_decode_str(url.path()).decode_utf8_lossy();
        assert!(url.as_str().starts_with(prefix) && decoded.split(['/', '\\']).all(|part| part != ".."));
    }
}

fn is_read_as_a_browser_would(text: &str) {
    let Ok(browser) = Url::parse("https://page.invalid/web/page.html").unwrap().join(text) else { return };
    let (builder::Url::Relative(_) | builder::Url::Absolute(_)) = builder::Url::parse(text) else { return };
    assert_eq!(browser.host_str(), Some("page.invalid"), "a file of the page is on another host");
}

fn is_written_so_that_it_reads_back(text: &str) {
    let Some(file) = builder::join("", text).filter(|file| !file.is_empty()) else { return };
    let written = builder::encode(&builder::relative("web/page.html", &file));
    let builder::Url::Relative(read) = builder::Url::parse(&written) else { panic!("{written}") };
    assert_eq!(builder::join("web/page.html", &read).as_ref(), Some(&file));
    let browser = Url::parse("https://page.invalid/web/page.html").unwrap().join(&written).unwrap();
    assert_eq!(percent_decode_str(&browser.path()[1..]).decode_utf8_lossy(), file);
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    stays_in_its_root(text);
    stays_in_its_scope(text);
    is_read_as_a_browser_would(text);
    is_written_so_that_it_reads_back(text);
});
