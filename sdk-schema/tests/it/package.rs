use std::fs;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;
use opkit_sdk_schema::{Candidate, Package, editor, limits};
use tempfile::TempDir;

use crate::rendered;

const MANIFEST: &str = r#"{"id": "a", "title": "A", "version": "1"}"#;

/// An app with a page, and then these files.
fn app(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, text) in [("application.json", MANIFEST), ("index.html", "<p>Hi")].iter().chain(files) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn candidate(folder: &TempDir) -> Candidate {
    Candidate::read(folder.path()).into_result().unwrap().0
}

fn findings(folder: &TempDir) -> String {
    rendered(&Package::read(folder.path()).diagnostics)
}

#[test]
fn a_package_leaves_out_what_is_not_the_app() {
    let folder = app(&[
        ("application.json", r#"{"id": "a", "title": "A", "version": "1", "ui": {"root": "out/ui"}}"#),
        (".gitignore", "\u{feff}out\r\n*.log\r\n!keep.log\r\n"),
        ("out/ui/index.html", ""),
        ("out/ui/served.log", ""),
        ("out/other.txt", ""),
        ("keep.log", ""),
        ("debug.log", ""),
        ("data/.gitignore", "private.txt"),
        ("data/private.txt", ""),
        ("data/results.xml", "<testsuites name=\"mine\">"),
        (".env", ""),
        ("node_modules/a/index.js", ""),
        ("backend/__pycache__/a.txt", ""),
        ("backend/a.pyc", ""),
        ("env/pyvenv.cfg", ""),
        ("report/.opkit-report", ""),
        ("report/index.html", ""),
        ("junit.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"opkit verify\" tests=\"1\">"),
    ]);
    assert_eq!(
        Vec::from_iter(candidate(&folder).files().keys()),
        [
            "application.json",
            "data/results.xml",
            "index.html",
            "keep.log",
            "out/ui/index.html",
            "out/ui/served.log"
        ]
    );
}

#[test]
fn ignored_files_stay_private_when_the_whole_folder_is_served() {
    let folder = app(&[(".gitignore", "keys.json"), ("keys.json", "{}")]);
    assert!(candidate(&folder).ui_file("keys.json").is_none());
    assert!(candidate(&folder).ui_file("index.html").is_some());
}

#[test]
fn the_digest_follows_paths_and_contents_alone() {
    let digest = |files| candidate(&app(files)).digest().to_owned();
    assert_snapshot!(digest(&[]));
    let as_saved = "\u{feff}{\r\n\t\"id\": \"a\", // mine\r\n\"title\": \"A\", \"version\": \"1\",\r\n}";
    assert_eq!(candidate(&app(&[("application.json", as_saved), (".env", "KEY=1")])).digest(), digest(&[]));
    assert_ne!(digest(&[("ab", "c")]), digest(&[("a", "bc")]));
    assert_ne!(digest(&[("a", "")]), digest(&[]));
}

#[test]
fn a_written_candidate_is_strict_json_and_reads_back_the_same() {
    let original = candidate(&app(&[
        ("scenarios/a.json", r#"{"steps": [{"press": "a"},]} // end"#),
        ("a/b/c.txt", "c"),
    ]));
    let copy = TempDir::new().unwrap();
    original.write_to(copy.path()).unwrap();
    serde_json::from_slice::<serde_json::Value>(&fs::read(copy.path().join("scenarios/a.json")).unwrap())
        .unwrap();
    assert_eq!(candidate(&copy).digest(), original.digest());
}

#[test]
fn links_must_stay_in_the_package() {
    let (folder, outside) = (app(&[(".env", ""), ("data/a.txt", "a")]), app(&[]));
    let link = |target: &std::path::Path, name| symlink(target, folder.path().join(name)).unwrap();
    link("data".as_ref(), "alias");
    link(outside.path(), "node_modules");
    link("gone".as_ref(), ".#editor-lock");
    assert_eq!(&*candidate(&folder).files()["alias/a.txt"], b"a");

    link(outside.path(), "out");
    link(".env".as_ref(), "env.txt");
    link("gone".as_ref(), "broken");
    link("..".as_ref(), "data/up");
    assert_snapshot!(findings(&folder));
}

#[test]
fn missing_files_are_reported_where_they_are_named() {
    let manifest = r#"{"id": "a", "title": "A", "version": "1", "dataSchema": 2, "ui": {"root": "web"},
"backend": {"kind": "python", "entry": "app:operations", "migrations": {"2": "local:to_2"}}}"#;
    let files = [
        ("application.json", manifest),
        ("backend/app.py", ""),
        ("local.py", ""),
        (".gitignore", "local.py"),
    ];
    assert_snapshot!(findings(&app(&files)));
}

#[test]
fn a_broken_manifest_does_not_hide_a_broken_scenario() {
    let text = findings(&app(&[("application.json", "{"), ("scenarios/a.json", "{}")]));
    assert!(text.contains("json/syntax") && text.contains("scenario/missing-key"), "{text}");
}

#[test]
fn size_limits_hold_from_both_sides() {
    let folder = app(&[]);
    let room = (limits::PACKAGE_BYTES - MANIFEST.len() - "<p>Hi".len()) as u64;
    let sparse = fs::File::create(folder.path().join("large")).unwrap();
    for (length, is_refused) in [(room, false), (room + 1, true), (1 << 40, true), (0, false)] {
        sparse.set_len(length).unwrap();
        assert_eq!(findings(&folder).contains("limit of 100 MiB"), is_refused, "{length}");
    }
    for index in 3..limits::PACKAGE_FILES {
        fs::write(folder.path().join(index.to_string()), "").unwrap();
    }
    assert_eq!(findings(&folder), "");
    fs::write(folder.path().join("one more"), "").unwrap();
    assert!(findings(&folder).contains("limit of 20000 files"));
}

#[test]
fn many_files_are_read_and_written_whole() {
    let files: Vec<_> =
        (0..450).map(|index| (format!("data/{}/{index}", index % 7), index.to_string())).collect();
    let original = candidate(&app(&Vec::from_iter(files.iter().map(|(path, text)| (&**path, &**text)))));
    let copy = TempDir::new().unwrap();
    original.write_to(copy.path()).unwrap();
    for (path, text) in &files {
        assert_eq!(fs::read_to_string(copy.path().join(path)).unwrap(), *text);
    }
}

#[test]
fn editor_files_are_never_written_through_a_link() {
    for link in [".opkit", ".opkit/sdk", ".opkit/operations.d.ts"] {
        let (folder, outside) = (app(&[]), app(&[]));
        let (link, target) = (folder.path().join(link), outside.path().join("index.html"));
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(if link.ends_with("operations.d.ts") { &target } else { outside.path() }, link).unwrap();
        editor::write(&Package::read(folder.path()).value.unwrap()).unwrap_err();
        assert_eq!(fs::read_to_string(target).unwrap(), "<p>Hi");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 2);
    }
}

#[test]
fn a_pipe_is_no_manifest() {
    let folder = TempDir::new().unwrap();
    std::process::Command::new("mkfifo").arg(folder.path().join("application.json")).status().unwrap();
    assert!(findings(&folder).contains("package/no-manifest"));
}
