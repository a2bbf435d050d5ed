use insta::assert_snapshot;
use serde_json::json;

use crate::support::{App, PAGE};

#[test]
fn names_in_strings_comments_and_local_scopes_are_no_findings() {
    let app = App::served(
        r#"<!doctype html><script src="own.js"></script><script>
        function retrieval(text) { return "eval(" + text + ")"; } // eval(text), localStorage
        function ask(prompt, localStorage) { return prompt(localStorage.length); }
        const model = { eval() {}, run() {}, cookie: 1 };
        model.eval(); model.run("anything"); model.cookie;
        const root = globalThis || Function("return this")();
        confirm("This is the page's own, from another script");
        // opkit-ignore
        eval("1");
        </script>
        <script type="application/json">eval(</script><textarea><script>eval(1)</script></textarea>"#,
    );
    app.write("own.js", "function confirm(text) { return true; }");
    assert_eq!(app.report(), "");
}

#[test]
fn a_page_that_is_not_built_hears_of_everything_that_the_sandbox_blocks() {
    let app = App::served(
        r#"<!doctype html>
<link rel="stylesheet" href="https://cdn.example/all.css">
<script src="https://cdn.example/chart.js"></script>
<style>@font-face { font-family: Own; src: url(own.woff2) }</style>
<form onsubmit="add()"><button onclick="if (confirm('Sure?')) wipe()">Wipe</button></form>
<a href="notes.csv" download>Export</a> <img src="logo.pgn"> <iframe src="other.html"></iframe>
<script>
  const saved = localStorage.getItem("notes");
  try { sessionStorage.clear(); } catch {}
  const sum = new Function("a", "b", "return a + b"); setTimeout("tick()", 5);
  fetch(`https://api.example/items/${saved}`); alert("done");
</script>
<script type="module" src="app.js"></script>"#,
    );
    app.write("logo.png", "").write("own.woff2", "");
    app.write(
        "app.js",
        "import React from 'react';\nimport './typed.ts';\nimport './app.py';\nnew Worker('w.js');\ndocument.cookie = 'a=1';\nWebAssembly.instantiate(bytes);",
    );
    app.write("typed.ts", "").write("app.py", "");
    assert_snapshot!(app.report());
}

#[test]
fn a_built_page_is_told_of_the_sdk() {
    let app = App::built(
        "import './view';\nlocalStorage.theme = 'dark';\nwindow.confirm('Sure?');\nimport.meta.env.VITE_KEY;\nimport(location.hash);",
    );
    app.use_repository_packages().write(
        "web/view.tsx",
        "import { confirm } from '@opkit/sdk';\nexport const View = () => (\n  <form onSubmit={() => confirm('Sure?')}>\n    <a download href=\"a.csv\" />\n    <img src=\"/logo.png\" />\n  </form>\n);",
    );
    assert_snapshot!(app.report());
}

#[test]
fn calls_are_held_against_the_manifest_through_aliases() {
    let app = App::built(
        r#"import * as sdk from "@opkit/sdk";
import { bridge, run as start } from "@opkit/sdk";
function later() { api.run("sumarize"); }
const api = (window as any).openprogramApp;
const { run, files } = api;
run(`translate`); start("summarize"); sdk.operation("other"); api?.run?.("third");
bridge.load(); files.read("a"); sdk.createStore({}); api.chat.send("hi");
app.tools.call("calendar.list"); app.tools.call("mail.send"); app.agent.run("hi");
app.net.fetch(`https://api.example/v1/${later}`); app.net.fetch("https://other.example/");"#,
    );
    app.write("app.py", "").declare(json!({
        "backend": { "kind": "python", "entry": "app:operations" },
        "operations": { "summarize": {} },
        "permissions": {
            "tools": [{ "name": "calendar.list", "reason": "Find free hours" }],
            "https": [{ "prefix": "https://api.example/v1/", "reason": "Load items" }],
        },
    }));
    assert_snapshot!(app.report());
}

#[test]
fn syntax_errors_of_every_language_come_in_one_run() {
    let app = App::built(
        "import './a';\nimport './b.json';\nimport './c.css';\nimport './d.scss';\n@sealed class E {}",
    );
    app.write("web/a.ts", "\u{feff}const é = 1;\r\nconst b: = 2;").write("web/b.json", "{\n  \"a\": 1,\n}");
    app.write("web/c.css", "a { color: red }\n..b { color: blue }").write("web/d.scss", "");
    app.write("web/index.html", "<!doctype html>\n<script>\n  let a = ;\n</script>\n<p onclick=\"go(\">\n<script type=module src=main.ts></script>");
    assert_snapshot!(app.report());
}

#[test]
fn another_tools_output_may_hold_guarded_code_but_no_absolute_urls() {
    let app = App::served("");
    app.declare(json!({ "ui": { "root": "dist" } }));
    app.write("dist/index.html", "<script type=module src=\"/assets/a.js\"></script>\n<script type=module src=\"./assets/b.js\"></script>\n<link rel=icon href=/vite.svg>");
    let filler = "f();".repeat(200);
    app.write(
        "dist/assets/b.js",
        format!("{filler}try{{localStorage.a}}catch{{}};const c=t=>new Function(t);"),
    );
    assert_snapshot!(app.report());
}

#[test]
fn import_maps_are_followed() {
    let app = App::served(
        r#"<script type="importmap">{"imports": {"lib/": "./lib/", "far": "https://esm.example/far"}}</script>
<script type="module">import "lib/a.js"; import "far";</script>"#,
    );
    app.write("lib/a.js", "eval('1')");
    assert_snapshot!(app.report());
}

#[test]
fn check_runs_the_projects_tsc_and_build_does_not() {
    let app = App::built("export const count: number = 'one';");
    app.use_repository_packages()
        .write("tsconfig.json", r#"{"compilerOptions": {"types": []}, "include": ["web"]}"#);
    assert!(
        app.report().starts_with("web/main.ts:1:14: error[source/type]: Type 'string'"),
        "{}",
        app.report()
    );
    app.build();
}

#[test]
fn code_that_nests_too_deeply_is_refused() {
    let nest = |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    for (file, text) in [
        ("web/main.ts", nest("[", "]", 1_000_000)),
        ("web/main.ts", nest("", ".b", 20_000)),
        ("web/look.css", nest("a{", "}", 1_000_000)),
    ] {
        let app = App::built("import './look.css';");
        assert!(app.write("web/look.css", "").write(file, text).report().contains("limit of 10000 levels"));
    }
    let binary = format!("console.log('{}');", "((\\0".repeat(20_000));
    assert_eq!(App::built(&(binary + &nest("[", "]", 500))).report(), "");
}

#[test]
fn text_in_another_encoding_is_pointed_out() {
    let app = App::built("");
    app.write("web/main.ts", b"\nconsole.log('caf\xe9');");
    app.write("web/index.html", [PAGE.as_bytes(), b"\n<p>\xe9"].concat());
    let report = app.report();
    for place in ["web/index.html:2:4", "web/main.ts:2:17"] {
        assert!(report.contains(&format!("{place}: warning[source/not-utf8]")), "{report}");
    }
}

#[test]
fn each_of_two_equal_handlers_has_its_own_place() {
    let html = "<p onclick='eval(a)'>\n  <p onclick='eval(a)'>";
    let built = App::built("");
    built.write("web/index.html", html);
    for report in [built.report(), built.report(), App::served(html).report()] {
        assert!(report.contains("index.html:1:13") && report.contains("index.html:2:15"), "{report}");
    }
}
