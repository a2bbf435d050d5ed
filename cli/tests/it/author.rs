//! `check`, `build` and `pack`.

use insta::assert_snapshot;

use crate::support::Sandbox;

fn with_app() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("app/application.json", MANIFEST)
        .write(
            "app/web/index.html",
            "<!doctype html>\n<title>A</title>\n<script type=\"module\" src=\"./main.ts\"></script>\n",
        )
        .write("app/web/main.ts", "const text: string = \"first\";\ndocument.body.append(text);\n");
    sandbox
}

const MANIFEST: &str = r#"{
  "id": "local.a",
  "title": "A",
  "version": "1.0.0",
  "ui": { "source": "web", "root": "web/dist" }
}
"#;

fn break_app(sandbox: &Sandbox) {
    sandbox
        .edit(
            "app/application.json",
            "\"title\": \"A\",",
            "\"title\": \"Café 名\", \"dataSchema\": \"1\",\r\n\t\"Capabilities\": [],",
        )
        .write("app/scenarios/add.json", "\u{feff}{ \"steps\": [{ \"clik\": \"Add\" }] }")
        .write(
            "app/web/main.ts",
            "import \"https://example.org/a.js\";\nwindow.openprogramApp.run(\"add\");\n",
        );
}

#[test]
fn check_reports_every_mistake_with_its_line() {
    let sandbox = with_app();
    assert_snapshot!("check_clean", sandbox.opkit(&["check", "app"]));
    break_app(&sandbox);
    assert_snapshot!("check_broken", sandbox.opkit(&["check", "app"]));
    assert_snapshot!("check_broken_json", sandbox.opkit(&["check", "app", "--json"]));
}

#[test]
fn a_folder_that_is_no_app_is_named() {
    let sandbox = Sandbox::new();
    assert_snapshot!(format!("{}{}", sandbox.opkit(&["check"]), sandbox.opkit(&["build", "missing"])));
}

#[test]
fn check_runs_none_of_the_apps_code() {
    let sandbox = with_app();
    let backend = "\"backend\": { \"kind\": \"python\", \"entry\": \"app:operations\" }, \"ui\"";
    sandbox.edit("app/application.json", "\"ui\"", backend).write("app/app.py", "raise SystemExit(1)");
    sandbox.finish(sandbox.command(&["check", "app"]).env("OPKIT_PYTHON", "no-such-python")).succeeded();
}

#[test]
fn the_same_sources_give_the_same_digest_anywhere() {
    let digest =
        |sandbox: &Sandbox| sandbox.opkit(&["build", "app", "--json"]).succeeded().json()["digest"].clone();
    let (here, there) = (with_app(), with_app());
    let first = digest(&here);
    assert_eq!([digest(&here), digest(&there)], [first.clone(), first.clone()]);
    there.edit("app/web/main.ts", "first", "second");
    assert_ne!(digest(&there), first);
}

#[test]
fn a_failed_build_leaves_the_last_good_page() {
    let sandbox = with_app();
    assert_snapshot!("build_clean", sandbox.opkit(&["build", "app"]));
    let page = sandbox.read("app/web/dist/index.html");
    sandbox.write("app/web/main.ts", "const text = ;\n");
    assert_snapshot!("build_broken", sandbox.opkit(&["build", "app"]));
    assert_eq!(sandbox.read("app/web/dist/index.html"), page);
}

#[test]
fn pack_writes_the_clean_package_and_never_overwrites() {
    let sandbox = with_app();
    sandbox.write("app/.env", "KEY=secret").edit("app/application.json", "\n}", ", // last\n}");
    assert_snapshot!("pack", sandbox.opkit(&["pack", "app", "--out", "out"]));
    serde_json::from_str::<serde_json::Value>(&sandbox.read("out/application.json")).unwrap();
    assert!(!sandbox.path("out/.env").exists() && !sandbox.path("out/.opkit").exists());
    let digest = |folder| sandbox.opkit(&["build", folder, "--json"]).succeeded().json()["digest"].clone();
    assert_eq!(digest("out"), digest("app"));
    assert_snapshot!("pack_again", sandbox.opkit(&["pack", "app", "--out", "out"]));
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let sandbox = with_app();
    break_app(&sandbox);
    let has_colour = |variables: &[&str]| {
        let mut command = sandbox.command(&["check", "app"]);
        sandbox
            .finish(command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1"))))
            .stderr
            .contains('\u{1b}')
    };
    assert!(
        !has_colour(&[]) && has_colour(&["CLICOLOR_FORCE"]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"])
    );
}

#[test]
fn packing_into_the_app_is_pointed_out_until_it_is_ignored() {
    let sandbox = with_app();
    let pack = |out| sandbox.opkit(&["pack", "app", "--out", out, "--json"]).succeeded().json();
    assert_eq!(pack("app/release/1")["diagnostics"][0]["code"], "pack/inside-app");
    sandbox.write("app/.gitignore", "release");
    assert_eq!(pack("app/release/2")["diagnostics"], serde_json::json!([]));
}

#[test]
fn yarn_gets_the_flags_of_its_generation_and_never_another_ones_lock_file() {
    const CLASSIC: &str = "# yarn lockfile v1\n";
    const MODERN: &str = "__metadata:\n  version: 8\n";
    for (version, lock, expected) in [
        ("1.22.22", CLASSIC, "install --ignore-scripts\n"),
        ("4.9.1", MODERN, "install --mode=skip-build\n"),
        ("1.22.22", MODERN, "--version\n"),
        ("4.9.1", CLASSIC, "--version\n"),
    ] {
        let sandbox = with_app();
        sandbox
            .write("app/web/main.ts", "import 'absent';")
            .write("app/package.json", r#"{"dependencies": {"absent": "1"}}"#)
            .write("app/yarn.lock", lock)
            // Copied by another process, since a file that a forking thread holds open cannot be run.
            .write("bin/script", format!("#!/bin/sh\necho {version}\necho \"$@\" >../last-call\n"));
        let mut install = std::process::Command::new("install");
        assert!(
            install.arg(sandbox.path("bin/script")).arg(sandbox.path("bin/yarn")).status().unwrap().success()
        );
        sandbox.finish(sandbox.command(&["build", "app"]).env("PATH", sandbox.path("bin")));
        assert_eq!(sandbox.read("last-call"), expected);
    }
}
