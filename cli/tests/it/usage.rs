use crate::support::Sandbox;

#[test]
fn wrong_usage_is_exit_2_in_both_forms() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.opkit(&["completions", "--frobnicate"]));
    insta::assert_snapshot!(sandbox.opkit(&["completions", "--frobnicate", "--json"]));
}

#[test]
fn completions_know_the_commands() {
    let script = Sandbox::new().opkit(&["completions", "bash"]).succeeded().stdout;
    assert!(script.contains("opkit,completions)"), "{script}");
}
