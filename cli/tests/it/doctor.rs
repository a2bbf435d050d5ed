use crate::support::Sandbox;

#[test]
fn doctor_tries_each_part() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["doctor", "--json"]);
    let report =
        sandbox.finish(command.env("OPKIT_MODEL", "openai/a").env("OPENAI_API_KEY", "secret")).succeeded();
    assert!(report.json()["checks"].as_array().unwrap().iter().all(|check| check["ok"] == true), "{report}");
    assert!(report.stdout.contains("openai/a") && !report.stdout.contains("secret"), "{report}");
}

#[test]
fn what_the_machine_lacks_is_exit_3_with_the_remedy() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["doctor"]);
    command.env("PATH", "").env_remove("OPKIT_BROWSER").env_remove("OPKIT_PYTHON");
    insta::with_settings!({ filters => [(r"ABI \d+", "ABI [N]")] }, {
        insta::assert_snapshot!(sandbox.finish(&mut command).to_string());
    });
}
