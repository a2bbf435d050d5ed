use insta::assert_snapshot;
use opkit_builder::{Locate, SourceMaps, build, pack};
use opkit_sdk_schema::Candidate;
use serde_json::json;

use crate::support::{App, output};

fn rich_app() -> App {
    let app = App::built(
        "import look from './look.module.css'; import logo from './logo.png'; import { word } from 'words';
         console.log(look.card, logo, word); onclick = () => import('./lazy');",
    );
    app.install("words", "import './words.css'; export const word = 'word';")
        .write("node_modules/words/words.css", ".word { color: red }");
    app.write("web/look.module.css", ".card { background: url(logo.png); &:hover { color: blue } }");
    app.write("web/logo.png", "png")
        .write("web/lazy.ts", "console.log('lazy');")
        .write("web/public/data/a.json", "{}");
    app
}

#[test]
fn the_same_sources_give_the_same_digest_anywhere() {
    let (one, other) = (rich_app(), rich_app());
    let first = one.build();
    assert_eq!(one.build().digest(), first.digest());
    assert_eq!(other.build().digest(), first.digest());
    let files = output(&first);
    let sheets = files.iter().filter(|(path, _)| path.ends_with(".css")).map(|(_, css)| css.as_str());
    assert_snapshot!(files.keys().map(String::as_str).chain(sheets).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_failed_build_leaves_the_last_good_output() {
    let app = App::built("console.log('good');");
    app.build();
    app.write("web/main.ts", "import './gone';");
    assert!(build(&app.root).value.is_none());
    assert!(app.read("web/dist/assets/index.js").contains("good"));
}

#[test]
fn a_build_removes_only_what_a_build_wrote() {
    let app = rich_app();
    app.write("web/dist/assets/mine.txt", "mine").build();
    std::fs::remove_dir_all(app.root.join("web/public")).unwrap();
    app.write("web/main.ts", "console.log('alone');");
    let files: Vec<String> = output(&app.build()).into_keys().collect();
    assert_eq!(files, ["assets/index.js", "assets/mine.txt", "index.html"]);
    assert!(!app.root.join("web/dist/data").exists());
}

#[test]
fn a_forged_record_removes_nothing_outside_the_root() {
    let app = App::built("");
    app.write("keep.txt", "kept").write(
        "web/dist/.opkit-build.json",
        json!({ "format": 1, "files": ["../../keep.txt", app.root.join("keep.txt")] }).to_string(),
    );
    app.build();
    assert_eq!(app.read("keep.txt"), "kept");
}

#[test]
fn a_build_replaces_no_page_that_it_did_not_write() {
    let app = App::built("");
    app.write("web/dist/index.html", "<p>By hand</p>");
    assert_eq!(build(&app.root).diagnostics[0].code, "build/foreign-file");
    assert_eq!(app.read("web/dist/index.html"), "<p>By hand</p>");
}

#[test]
fn a_packed_app_has_its_digest_and_can_be_built_again() {
    let app = App::built("console.log('first');");
    let candidate = app.write(".env", "KEY=1").build();
    let out = app.root.join("../packed");
    pack(&candidate, &out).unwrap();
    assert_eq!(Candidate::read(&out).value.unwrap().digest(), candidate.digest());
    assert!(!out.join(".env").exists());
    assert_eq!(pack(&candidate, &out).unwrap_err().code, "pack/not-empty");
    app.write("../packed/web/main.ts", "console.log('second');");
    assert!(output(&build(&out).into_result().unwrap().0)["assets/index.js"].contains("second"));
}

#[test]
fn an_entry_in_a_folder_finds_its_files() {
    let app = App::built("import logo from '/logo.png'; console.log(logo);");
    app.declare(json!({ "ui": { "source": "web", "root": "web/dist", "entry": "pages/start.html" } }));
    app.write("web/pages/start.html", "<script type=module src=/main.ts></script><img src='/logo.png'>")
        .write("web/public/logo.png", "");
    let files = output(&app.build());
    assert!(files["pages/start.html"].contains("src='./../logo.png'"), "{files:#?}");
    assert!(files["pages/assets/index.js"].contains("./../logo.png") && files.contains_key("logo.png"));
}

#[test]
fn places_in_the_minified_build_lead_to_the_authors_line() {
    let app = App::built("import { fail } from './fail';\nonclick = fail;");
    app.write("web/fail.ts", "interface Unused {\n  a: 1;\n}\n\nexport function fail(): never {\n  /* é */ throw new RangeError('too far');\n}");
    let code = &output(&app.build())["assets/index.js"];
    let column = code[..code.find("RangeError").unwrap()].encode_utf16().count() + 1;
    let stack =
        format!("RangeError: too far\n    at e (http://127.0.0.1:1/apps/t/d/assets/index.js:1:{column})");
    let trace = SourceMaps::of(&app.root).unwrap().trace(&stack);
    let origin = trace.origin.unwrap();
    assert_eq!((origin.file.as_str(), origin.line), ("web/fail.ts", 6));
    assert_eq!(trace.text, format!("RangeError: too far\n    at e (web/fail.ts:6:{})", origin.column));
}

#[test]
fn another_tools_source_map_is_used() {
    let app = App::served("<script src=out/app.js></script>");
    app.write("out/app.js", "fail()").write(
        "out/app.js.map",
        r#"{"version":3,"sources":["../src/App.vue"],"names":[],"mappings":"AAIE"}"#,
    );
    let found =
        SourceMaps::of(&app.root).unwrap().locate("http://127.0.0.1:1/apps/t/d/out/app.js", 1, 1).unwrap();
    assert_eq!((found.file.as_str(), found.line, found.column), ("src/App.vue", 5, 3));
}

#[test]
fn sheets_that_import_each_other_twice_are_included_once() {
    let app = App::built("import './0.css';");
    for level in 0..40 {
        let next = (level + 1) % 40;
        app.write(
            &format!("web/{level}.css"),
            format!("@import '{next}.css'; @import '{next}.css'; .a{level} {{ top: 0 }}"),
        );
    }
    let (_, css) = output(&app.build()).into_iter().find(|(path, _)| path.ends_with(".css")).unwrap();
    assert_eq!(css.matches("top:0").count(), 40);
}

#[test]
fn a_build_that_would_pass_the_package_limit_writes_nothing() {
    let app = App::built("");
    app.write("web/public/film", "");
    let film = std::fs::File::options().write(true).open(app.root.join("web/public/film")).unwrap();
    film.set_len(51 << 20).unwrap();
    assert_eq!(build(&app.root).diagnostics[0].code, "package/too-large");
    assert!(!app.root.join("web/dist").exists());
}

#[test]
fn packing_keeps_the_folder_that_it_was_given() {
    let app = App::served("<p>Hi");
    let (real, link) = (app.root.join("../volume"), app.root.join("../out"));
    std::fs::create_dir(&real).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    pack(&app.build(), &link).unwrap();
    assert_eq!((app.read("../volume/index.html").as_str(), real.read_dir().unwrap().count()), ("<p>Hi", 2));
}

#[test]
fn a_backslash_in_a_url_is_a_slash() {
    let app = App::built("");
    app.write("web/index.html", r"<img src=images\a.png>").write("web/images/a.png", "png");
    assert!(output(&app.build())["index.html"].contains("<img src=./assets/a-"));
}
