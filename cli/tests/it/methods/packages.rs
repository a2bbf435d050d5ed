use insta::assert_snapshot;
use serde_json::json;

use super::{EXAMPLE, install, install_example, method};
use crate::hosted::support::{Served, text};
use crate::support::Sandbox;

#[test]
fn a_new_method_checks_and_hashes_alike_in_both_forms() {
    let sandbox = Sandbox::new();
    assert_snapshot!("new", method(&sandbox, &["new", "my-guide"]));
    assert_snapshot!("check", method(&sandbox, &["check", "my-guide.hns"]));
    method(&sandbox, &["new", "other/my-guide.hns", "--directory"]).succeeded();
    let hash = |path| method(&sandbox, &["check", path, "--json"]).succeeded().json()["hash"].take();
    assert_eq!(hash("my-guide"), hash("other/my-guide.hns/"));
    assert!(!sandbox.home().exists());

    let before = sandbox.read("my-guide.hns");
    assert_eq!(method(&sandbox, &["new", "my-guide.hns", "--title", "Other"]).status, 1);
    assert_eq!(sandbox.read("my-guide.hns"), before);

    let title = "\") (é \\";
    assert_eq!(method(&sandbox, &["new", "odd", "--title", title, "--json"]).json()["title"], title);
}

#[test]
fn mistakes_are_shown_in_their_file_and_install_nothing() {
    let sandbox = Sandbox::new();
    method(&sandbox, &["new", "m.hns", "--directory"]).succeeded();
    sandbox.edit("m.hns/functions/explain.yao", "(captures subject)", "(captures subjet)");
    assert_snapshot!("mistake", method(&sandbox, &["check", "m.hns"]));
    sandbox.write(
        "m.hns/functions/explain.yao",
        "(fn explain (params) (returns Nil) (body (evidence.commit e)))",
    );
    let refused = method(&sandbox, &["install", "m.hns", "--json"]);
    assert_eq!((refused.status, &refused.json()["diagnostics"][0]["code"]), (1, &json!("hns/needs-morphz")));
    assert_eq!(method(&sandbox, &["list", "--json"]).json()["methods"], json!([]));
}

#[test]
fn very_long_input_is_listed_or_refused() {
    let sandbox = Sandbox::new();
    let source = format!("(manifest (id m) (version 1) (title {})) (contract) (eval 1)", "T".repeat(70_000));
    method(sandbox.write("m.hns", source), &["install", "m.hns"]).succeeded();
    method(&sandbox, &["list"]).succeeded();
    std::fs::File::create(sandbox.path("m.hns")).unwrap().set_len(1 << 40).unwrap();
    assert!(method(&sandbox, &["check", "m.hns"]).stderr.contains("limit of 256 KiB"));
}

#[test]
fn check_takes_the_schemas_of_other_tools() {
    let sandbox = Sandbox::new();
    sandbox
        .write("m.hns", "(manifest (id m) (version 1) (title M)) (contract) (eval (call mail.send (to 1)))");
    assert_eq!(
        method(&sandbox, &["check", "m.hns", "--json"]).json()["unresolved_tool_schemas"],
        json!(["mail.send"])
    );
    sandbox.write("tools.json", r#"{"mail.send": {"properties": {"to": {"type": "string"}}}}"#);
    assert!(
        method(&sandbox, &["check", "m.hns", "--tool-schemas", "tools.json"])
            .stderr
            .contains("expected String")
    );
}

#[test]
fn an_installed_version_never_changes() {
    let sandbox = Sandbox::new();
    let source = "(manifest (id ../a/b) (version \"1 α\") (title T)) (contract) (eval 1)";
    let install =
        |source: &str| method(sandbox.write("m.hns", source), &["install", "m.hns", "--json"]).json();
    let first = install(source);
    let again = install(&format!("; laid out anew\n{}", source.replace(") (", ")\n(")));
    assert_eq!(
        json!([first["changed"], again["changed"], again["hash"]]),
        json!([true, false, first["hash"]])
    );
    assert_eq!(install(&source.replace("eval 1", "eval 2"))["diagnostics"][0]["code"], "method-immutable");
    assert_eq!(method(&sandbox, &["run", "../a/b"]).stdout, "1\n");

    assert_eq!(install(&source.replace("eval 1", "eval 2").replace("1 α", "2"))["ok"], true);
    assert!(method(&sandbox, &["run", "../a/b"]).stderr.contains("../a/b@1 α, ../a/b@2"));
    assert_eq!(method(&sandbox, &["uninstall", "../a/b@1 α", "--json"]).json()["hash"], first["hash"]);
    assert_eq!(method(&sandbox, &["run", "../a/b"]).stdout, "2\n");
    assert_eq!(method(&sandbox, &["show", "../a/b@1 α"]).status, 1);
}

#[test]
fn methods_are_listed_apart_from_applications() {
    let sandbox = Sandbox::new();
    let host = Served::start(&sandbox);
    install_example(&sandbox);
    install(&sandbox, "sum", "", "(eval (add 1 2))");
    assert_eq!(host.get("/api/methods/sum?runs=10").ok()["runs"], json!([]));
    let run = method(&sandbox, &["run", "sum@1", "--json"]).json()["run"].take();
    assert_snapshot!("list", method(&sandbox, &["list"]));
    assert_snapshot!("show", method(&sandbox, &["show", EXAMPLE]));
    assert_eq!(sandbox.opkit(&["list", "--all", "--json"]).json()["applications"], json!([]));
    host.get(&format!("/api/application-instances/{}", text(&run["instance_id"]))).refused(404, "not-found");
}
