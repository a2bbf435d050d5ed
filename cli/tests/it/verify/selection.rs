use insta::assert_snapshot;

use super::{ids, scaffold};

#[test]
fn shards_share_out_the_cases_and_junit_lists_them() {
    let sandbox = scaffold("calculator");
    let play = |shard: &str| {
        let arguments =
            ["verify", "app", "--suite", "duplicate-click,markup", "--json", "--junit", "out/junit.xml"];
        ids(&sandbox.opkit(&[&arguments[..], &["--shard", shard]].concat()).succeeded().json(), "passed")
    };
    let (first, second, mut all) = (play("1/2"), play("2/2"), play("1/1"));
    assert!(!first.is_empty() && !second.is_empty());
    let mut both = [first, second].concat();
    both.sort();
    all.sort();
    assert_eq!(both, all);
    let junit = sandbox.read("out/junit.xml");
    assert!(all.iter().all(|id| junit.contains(&format!("<testcase name=\"{id}\""))), "{junit}");
}

#[test]
fn a_build_that_fails_is_no_empty_pass_in_junit() {
    let sandbox = scaffold("calculator");
    sandbox.edit("app/web/main.ts", "./evaluate", "./evaluat");
    assert_eq!(sandbox.opkit(&["verify", "app", "--junit", "junit.xml"]).status, 1);
    assert!(sandbox.read("junit.xml").contains("errors=\"1\""));
}

#[test]
fn a_selection_of_nothing_is_wrong_usage() {
    let sandbox = scaffold("calculator");
    assert_snapshot!("no_such_case", sandbox.opkit(&["verify", "app", "--case", "open/lihgt-390"]));
    assert_snapshot!("no_such_shard", sandbox.opkit(&["verify", "app", "--shard", "3/2"]));
    assert_snapshot!("no_such_suite", sandbox.opkit(&["verify", "app", "--suite", "reopn"]));
}

#[test]
fn a_missing_browser_is_exit_3_and_never_a_pass() {
    let sandbox = scaffold("calculator");
    for command in ["verify", "register"] {
        let finished = sandbox
            .finish(sandbox.command(&[command, "app", "--json"]).env("OPKIT_BROWSER", "no-such-browser"));
        let report = finished.json();
        assert_eq!((finished.status, super::codes(&report)), (3, vec!["machine/no-browser"]));
        assert!(report["diagnostics"][0]["hint"].as_str().unwrap().contains("install"), "{report:#}");
    }
    let broken = sandbox.finish(sandbox.command(&["verify", "app"]).env("OPKIT_BROWSER", "false"));
    assert_eq!(broken.status, 3, "{broken}");
}
