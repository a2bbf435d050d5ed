use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use opkit_hns::Package;
use sha2::{Digest, Sha256};

use crate::support::{is_as_expected, load, table};

const MANIFEST: &str = "(manifest (id a) (version 1) (title T))";

fn sha256(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}

#[test]
fn the_test_vector() {
    let source = r#"(manifest (id hello) (version "1.0.0") (title "Hello there"))
        (contract (purpose "Greet."))
        (eval (seq (bind name "Ada") (infer (captures name) (returns String) "Greet this person.")))"#;
    assert_eq!(
        load(source).unwrap().hash,
        "sha256:1c8613dd77320dba56ea8943d1d24100df9a00a74a31120e8663289b554ad693"
    );
}

#[test]
fn what_is_hashed() {
    let source = r#"(eval (requires) ("a\t" b))  (fn z "1") ; a comment
        (mind "it's" it's "" "a;b" "x\\y" "l1\nl2 \"q\" \\") (fn B) (fn a)
        (contract ("purpose" "Greet."))
        (manifest (author me) (title "T t") (entry start) (version "1") (id "a")
          (capabilities (skills s) (gadgets g) (tools y "x" y) (tools x w)))"#;
    let expected = "(manifest (id a) (version 1) (title \"T t\") (entry start) (capabilities (tools y x w) (skills s)))\n\
        (contract (purpose Greet.))\n\
        (mind \"it's\" \"it's\" \"\" a;b x\\y \"l1\nl2 \\\"q\\\" \\\\\")\n\
        (fn B)\n(fn a)\n(fn z \"1\")\n\
        (eval (requires) (\"a\\t\" b))";
    let package = load(source).unwrap();
    assert_eq!(package.hash, sha256(expected));
    assert_eq!(
        package.warnings.iter().map(|warning| &warning.code).collect::<Vec<_>>(),
        ["hns/unknown-field"; 2]
    );

    let empty =
        load("(manifest (id a) (version 1) (title T) (capabilities (tools) (skills))) (contract) (eval 1)");
    assert_eq!(
        empty.unwrap().hash,
        sha256("(manifest (id a) (version 1) (title T) (entry main))\n(contract)\n(eval 1)")
    );
}

#[test]
fn single_files() {
    let reference = |source: &str| {
        load(source).map_or_else(|error| error.to_string(), |package| package.manifest.reference())
    };
    table(
        &[
            (&format!("(eval 1) (contract (version 2)) (mind) {MANIFEST}"), "a@1"),
            ("(contract) (eval 1)", "hns/invalid-package: manifest"),
            (&format!("{MANIFEST} (eval 1)"), "hns/invalid-package: contract"),
            (&format!("{MANIFEST} (contract)"), "hns/invalid-package: eval"),
            (&format!("{MANIFEST} (contract) (eval 1) word"), "hns/invalid-package"),
            (&format!("{MANIFEST} (contract) (eval 1) (assets)"), "hns/invalid-package"),
            (&format!("{MANIFEST} (contract) (eval 1) (infer 1)"), "hns/invalid-package: only one"),
            (&format!("{MANIFEST} (contract) (mind) (mind) (eval 1)"), "hns/invalid-package: only one"),
            (&format!("{MANIFEST} {MANIFEST} (contract) (eval 1)"), "hns/invalid-package: only one"),
        ],
        reference,
    );
    table(
        &[
            ("(id \"../A b\") (version latest) (title \"\")", "../A b@latest"),
            ("(id a) (version 1)", "hns/invalid-package: title"),
            ("(id \"\") (version 1) (title T)", "hns/invalid-package: empty"),
            ("(id a) (id a) (version 1) (title T)", "hns/duplicate-name"),
            ("(id a) (version 1) (title Two words)", "hns/invalid-form"),
            ("(id (a)) (version 1) (title T)", "hns/invalid-form"),
            ("(id a) (version 1) (title T) (capabilities tools)", "hns/invalid-form"),
            ("(id a) (version 1) (title T) (capabilities (tools (a)))", "hns/invalid-form"),
        ],
        |fields| reference(&format!("(manifest {fields}) (contract) (eval 1)")),
    );
}

const FILES: [(&str, &str); 8] = [
    ("manifest.yao", "(manifest (id a) (version 1) (title T) (entry \"programs/main.yao\"))"),
    ("contract.yao", "(contract (a b))"),
    ("mind.yao", "(mind c)"),
    ("functions/1.yao", "(fn z)"),
    ("functions/2.yao", "(fn y)"),
    ("programs/main.yao", "(eval 1)"),
    ("functions/.DS_Store", "ignored"),
    ("notes.txt", "; ignored"),
];

/// The hash of the directory package after `change`, or what is wrong with it.
fn directory(change: impl FnOnce(&Path) -> std::io::Result<()>) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("outside.yao"), "(eval 1)").unwrap();
    let root = folder.path().join("a.hns");
    for (path, text) in FILES {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), text).unwrap();
    }
    change(&root).unwrap();
    Package::read(&root).map_or_else(|error| error.to_string(), |package| package.hash)
}

fn with_entry(root: &Path, entry: &str) -> std::io::Result<()> {
    fs::write(root.join("manifest.yao"), format!("(manifest (id a) (version 1) (title T) (entry {entry:?}))"))
}

#[test]
fn a_directory_hashes_as_the_single_file() {
    let rest = "(contract (a b)) (mind c) (fn y) (fn z) (eval 1)";
    assert_eq!(directory(|_| Ok(())), load(&format!("{MANIFEST} {rest}")).unwrap().hash);
    let renamed = directory(|root| {
        symlink("programs/main.yao", root.join("start.yao")).and(with_entry(root, "./start.yao"))
    });
    assert_eq!(
        renamed,
        load(&format!("(manifest (id a) (version 1) (title T) (entry start)) {rest}")).unwrap().hash
    );
    let bare = directory(|root| {
        fs::remove_file(root.join("mind.yao")).and(fs::remove_dir_all(root.join("functions")))
    });
    assert_eq!(bare, load(&format!("{MANIFEST} (contract (a b)) (eval 1)")).unwrap().hash);
}

#[test]
fn mistakes_in_a_directory() {
    let write = |path: &'static str, text: &'static [u8]| directory(|root| fs::write(root.join(path), text));
    let link = |path: &'static str| {
        directory(|root| {
            symlink(root.with_file_name("outside.yao"), root.join(path)).and(with_entry(root, path))
        })
    };
    for (outcome, expected) in [
        (write("manifest.yao", MANIFEST.as_bytes()), "hns/invalid-package: names its entry"),
        (directory(|root| with_entry(root, "../outside.yao")), "hns/invalid-package: `..`"),
        (directory(|root| with_entry(root, "programs/../programs/main.yao")), "hns/invalid-package: `..`"),
        (
            directory(|root| with_entry(root, root.join("programs/main.yao").to_str().unwrap())),
            "hns/invalid-package: absolute",
        ),
        (directory(|root| with_entry(root, "missing.yao")), "hns/invalid-package: no file `missing.yao`"),
        (link("linked.yao"), "hns/invalid-package: outside"),
        (link("functions/3.yao"), "hns/invalid-package: `functions/3.yao` leads outside"),
        (directory(|root| fs::remove_file(root.join("contract.yao"))), "hns/invalid-package: contract.yao"),
        (directory(|root| fs::create_dir(root.join("functions/more.yao"))), "hns/invalid-package: regular"),
        (write("functions/README.md", b""), "hns/invalid-package: README.md"),
        (write("functions/3.yao", b"(fn z)"), "hns/duplicate-name: functions/3.yao:1:5"),
        (write("mind.yao", b"(contract)"), "hns/invalid-package: mind.yao:1:1"),
        (write("mind.yao", b"(mind)\n(mind)"), "hns/multiple-top-level-forms: mind.yao:2:1"),
        (write("mind.yao", b""), "hns/empty-input"),
        (write("mind.yao", b"(mind\n \"caf\xe9\")"), "hns/invalid-character: mind.yao:2:6"),
    ] {
        assert!(is_as_expected(&outcome, expected), "expected {expected}, got {outcome}");
    }
}

#[test]
fn the_name_must_end_in_hns() {
    let folder = tempfile::tempdir().unwrap();
    for (name, is_read) in [("a.hns", true), ("a.yao", false)] {
        fs::write(folder.path().join(name), format!("{MANIFEST} (contract) (eval 1)")).unwrap();
        assert_eq!(Package::read(&folder.path().join(name)).is_ok(), is_read);
    }
    assert!(Package::read(folder.path()).is_err_and(|error| error.code == "hns/invalid-package"));
}
