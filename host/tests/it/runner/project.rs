use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{App, assert_has};

fn app() -> App {
    let capabilities = ["files.project.read", "files.project.write", "storage.files"];
    App::new(&capabilities, "def evaluate(input, context): return eval(input)")
}

#[tokio::test]
async fn files_are_listed_and_read_as_people_save_them() {
    let app = app();
    for name in ["a.txt", "b.md", "docs/é 漢.txt", "docs/deep/c.txt", ".git/config"] {
        app.write(&format!("project/{name}"), "\u{feff}one\r\ntwo");
    }
    app.write("project/latin.bin", b"caf\xe9");
    symlink(app.write("outside.txt", "canary"), app.path("project/out.txt")).unwrap();
    symlink(app.path("project"), app.path("project/docs/loop")).unwrap();
    for (code, expected) in [
        ("context.list_files('*.txt')", json!(["a.txt"])),
        ("context.list_files('./docs/*')", json!(["docs/é 漢.txt"])),
        ("context.list_files('**/*.txt')", json!(["a.txt", "docs/deep/c.txt", "docs/é 漢.txt"])),
        ("context.list_files('docs/**')", json!(["docs/deep/c.txt", "docs/é 漢.txt"])),
        ("len(context.list_files())", json!(5)),
        ("context.list_files('absent/*')", json!([])),
        ("context.read_file('docs/é 漢.txt')", json!("one\r\ntwo")),
    ] {
        assert_eq!(app.result("evaluate", json!(code)).await, expected, "{code}");
    }
    assert_has(&app.error("evaluate", json!("context.read_file('latin.bin')")).await, "in latin.bin");
    assert_has(&app.error("evaluate", json!("context.read_file('absent')")).await, "FileNotFoundError");
}

#[tokio::test]
async fn writing_makes_folders_keeps_the_mode_and_leaves_no_draft() {
    let app = app();
    let script = app.write("project/run.sh", "old");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
    let code = "[context.write_file('new/dir/é.txt', 'é'), context.write_file('run.sh', b'\\xff')]";
    let expected = json!([{"path": "new/dir/é.txt", "bytes": 2}, {"path": "run.sh", "bytes": 1}]);
    assert_eq!(app.result("evaluate", json!(code)).await, expected);
    assert_eq!(fs::read_to_string(app.path("project/new/dir/é.txt")).unwrap(), "é");
    assert_eq!(fs::read(&script).unwrap(), b"\xff");
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(app.path("project")).unwrap().count(), 2);

    app.result("evaluate", json!("(context.files / 'large.txt').write_text('kept')")).await;
    assert_eq!(fs::read_to_string(app.path("home/instance/files/large.txt")).unwrap(), "kept");
}

#[tokio::test]
async fn paths_that_leave_the_project_or_enter_git_are_refused_even_when_trusted() {
    let mut app = app();
    app.backend.trusted = true;
    let canary = app.write("outside.txt", "canary");
    symlink(&canary, app.path("project/link")).unwrap();
    app.write("project/.git/config", "canary");
    symlink(app.path("project/.git"), app.path("project/alias")).unwrap();
    for path in ["../outside.txt", "link", canary.to_str().unwrap()] {
        for call in [format!("context.read_file({path:?})"), format!("context.write_file({path:?}, '')")] {
            assert_eq!(
                app.error("evaluate", json!(call)).await,
                format!("PermissionError: {path} is outside the project")
            );
        }
    }
    for path in [".git/config", "sub/.GIT/hooks/x", "alias/config"] {
        assert_has(
            &app.error("evaluate", json!(format!("context.write_file({path:?}, '')"))).await,
            "inside .git",
        );
    }
    assert_has(&app.error("evaluate", json!("context.list_files('../*')")).await, "outside the project");
    assert_eq!(fs::read_to_string(canary).unwrap(), "canary");
}

#[tokio::test]
async fn a_project_made_anew_at_the_same_path_is_reached_and_a_missing_one_is_named() {
    let app = app();
    for text in ["first", "second"] {
        app.write("project/a.txt", text);
        assert_eq!(app.result("evaluate", json!("context.read_file('a.txt')")).await, text);
        fs::remove_dir_all(app.path("project")).unwrap();
    }
    assert_has(&app.error("evaluate", json!("0")).await, "opkit rebind");
}

#[tokio::test]
async fn a_project_that_holds_a_home_is_still_read_as_it_grows() {
    let app = app();
    app.write("project/private/home/token", "canary");
    for name in ["a.txt", "b.txt", "private/c.txt"] {
        app.write(&format!("project/{name}"), name);
        assert_eq!(app.result("evaluate", json!(format!("context.read_file({name:?})"))).await, name);
    }
}
