//! What a CI system reads. Shards and JUnit are in `selection`.

use super::scaffold;

#[test]
fn github_gets_an_annotation_at_the_line_of_the_checkout() {
    let sandbox = scaffold("calculator");
    sandbox.edit("app/web/main.ts", "field.oninput =", "throw new Error(\"50% done\");\nfield.oninput =");
    let line =
        sandbox.read("app/web/main.ts").lines().position(|line| line.starts_with("throw")).unwrap() + 1;
    let expected = format!(
        "::error file=app/web/main.ts,line={line},title=verify/uncaught-error::uncaught Error: 50%25 done%0A"
    );
    let verify = |extra: &[&str], is_github: bool| {
        let mut command = sandbox.command(&[&["verify", "--case", "open/light-390"], extra].concat());
        command.current_dir(sandbox.path("app")).env("GITHUB_WORKSPACE", sandbox.path(""));
        sandbox.finish(command.env("GITHUB_ACTIONS", is_github.to_string()))
    };
    let annotations =
        |text: &str| text.lines().filter(|line| line.starts_with("::")).map(String::from).collect::<Vec<_>>();

    let plain = verify(&[], true);
    assert!(matches!(&annotations(&plain.stdout)[..], [only] if only.starts_with(&expected)), "{plain}");
    let json = verify(&["--json"], true);
    assert_eq!(json.json()["ok"], false);
    assert_eq!(annotations(&json.stderr), annotations(&plain.stdout));
    let elsewhere = verify(&[], false);
    assert_eq!(annotations(&(elsewhere.stdout + &elsewhere.stderr)), [""; 0]);
}

#[test]
fn a_build_that_fails_replaces_the_report_of_the_last_pass() {
    let sandbox = scaffold("calculator");
    sandbox.opkit(&["verify", "app", "--case", "open/light-390"]).succeeded();
    assert!(sandbox.read("app/.opkit/report/index.html").contains("Passed in part"));
    sandbox.edit("app/web/main.ts", "./evaluate", "./evaluat");
    assert_eq!(sandbox.opkit(&["verify", "app"]).status, 1);
    let page = sandbox.read("app/.opkit/report/index.html");
    assert!(page.contains("Not verified") && page.contains("./evaluat"), "{page}");
}
