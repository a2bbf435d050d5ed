use insta::assert_snapshot;
use opkit_builder::{Trust, check_as};
use serde_json::json;

use crate::support::{App, output};

#[test]
fn imports_that_lead_nowhere_fail_with_their_line() {
    let app = App::built(
        r#"import { a } from "./helpr";
import { b, Shape } from "./helper";
import c from "left-pad";
import d from "node:fs";
import e from "https://esm.example/e";
import f from "../.env?raw";
import g from "../../secret.txt?raw";
import h from "./plain.css";
import { sise } from "./barrel";
console.log(a, b, c, d, e, f, g, h, sise);
export { Shape } from "./helper";"#,
    );
    app.write("web/helper.ts", "export const b = 1, size = 2; export interface Shape {}");
    app.write("web/barrel.ts", "export * from './helper';")
        .write("web/plain.css", "\na { background: url(gone.png) }");
    app.write(".env", "KEY=1").write("../secret.txt", "secret");
    assert_snapshot!(app.report());
}

#[test]
fn a_name_that_a_package_lacks_is_traced_to_the_import() {
    let app = App::built("type Gone = number;\n\nimport { two } from 'numbers';\nconsole.log(two);");
    app.install("numbers", "export const one = 1;");
    assert_snapshot!(app.report());
}

#[test]
fn paths_are_found_through_extends_and_references() {
    let aliases = "\u{feff}{ // the aliases\n \"compilerOptions\": { \"paths\": { \"@/*\": [\"./web/*\"], }, },\n \"include\": [\"web\"] }";
    for root in [
        r#"{"extends": "./tsconfig.app.json"}"#,
        r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#,
    ] {
        let app = App::built("import { word } from '@/lib/word.js'; import '@/look.css'; console.log(word);");
        app.write("tsconfig.json", root).write("tsconfig.app.json", aliases);
        app.write("web/lib/word.ts", "export const word = 'aliased';")
            .write("web/look.css", "a { background: url(@/dot.png) }");
        app.write("web/dot.png", "");
        assert!(app.scripts().contains("aliased"), "{root}");
    }
}

#[test]
fn a_broken_tsconfig_is_named() {
    let app = App::built("");
    app.write("tsconfig.json", "{\n  \"compilerOptions\": nope\n}");
    assert!(app.report().starts_with("tsconfig.json:2:"), "{}", app.report());
}

#[test]
fn packages_are_resolved_for_a_browser_and_shaken() {
    let app = App::built(
        "import { where } from 'dual'; import * as tools from 'tools'; import { old } from 'old'; import { dead } from './dead';
         console.log(where, tools.used, old); if (import.meta.env.DEV) console.log(dead);",
    );
    app.write("web/dead.ts", "import { unreached } from 'tools'; export const dead = unreached;");
    app.install("tools", "export const used = 'is used', unused = 'is unused', unreached = 'is unreached';");
    let exports = json!({ "exports": { "node": "./node.js", "browser": { "production": "./fast.js", "default": "./slow.js" } } });
    app.write("node_modules/dual/package.json", exports.to_string());
    app.write("node_modules/dual/fast.js", "export const where = 'in a browser';");
    app.write(
        "node_modules/old/package.json",
        json!({ "browser": { "./index.js": "./web.js", "disk": false } }).to_string(),
    );
    app.write("node_modules/old/index.js", "exports.old = 'for Node';");
    app.write(
        "node_modules/old/web.js",
        "require('disk'); require('fs'); try { require('optional') } catch {} exports.old = 'for the web';",
    );
    let scripts = app.scripts();
    let found = ["is used", "is unused", "is unreached", "in a browser", "for Node", "for the web"]
        .map(|text| scripts.contains(text));
    assert_eq!(found, [true, false, false, true, false, true], "{scripts}");
}

#[test]
fn a_package_that_only_a_lazy_chunk_needs_is_not_loaded_at_first() {
    let app =
        App::built("import { small } from 'small'; onclick = () => import('./chart'); console.log(small);");
    app.write("web/chart.ts", "import { big } from 'big'; console.log(big);");
    app.install("small", "export const small = 'small';").install("big", "export const big = 'very big';");
    let files = output(&app.build());
    let (chunk, _) = files.iter().find(|(_, text)| text.contains("very big")).unwrap();
    let name = chunk.rsplit('/').next().unwrap();
    assert!(
        files["assets/chart.js"].contains(name)
            && !files["assets/index.js"].contains(name)
            && !files["index.html"].contains(name)
    );
}

#[test]
fn a_missing_package_is_installed_without_its_scripts() {
    let app = App::built("import { word } from 'local'; console.log(word);");
    let ran = app.root.join("ran");
    let scripts = json!({ "preinstall": format!("touch '{}'", ran.display()), "prepare": format!("touch '{}'", ran.display()) });
    app.write(
        "package.json",
        json!({ "dependencies": { "local": "file:local.tgz" }, "scripts": scripts }).to_string(),
    );
    app.write(
        "../package/package.json",
        json!({ "name": "local", "version": "1.0.0", "scripts": scripts }).to_string(),
    );
    app.write("../package/index.js", "export const word = 'installed';");
    let mut tar = std::process::Command::new("tar");
    assert!(
        tar.args(["czf", "local.tgz", "-C", "..", "package"])
            .current_dir(&app.root)
            .status()
            .unwrap()
            .success()
    );
    assert!(app.scripts().contains("installed"));
    assert!(!ran.exists());
}

#[test]
fn a_draft_reaches_nothing_outside_its_folder() {
    let codes = |app: &App| {
        check_as(&app.root, Trust::Draft).diagnostics.into_iter().map(|found| found.code).collect::<Vec<_>>()
    };
    let app = App::built("import '../../shared'; import '@/shared'; import './look.css';");
    app.write("../shared.ts", "")
        .write("../shared.css", "")
        .write("web/look.css", "@import '../../shared.css';");
    app.write("tsconfig.json", r#"{"compilerOptions": {"paths": {"@/*": ["../*"]}}}"#).build();
    assert_eq!(codes(&app), ["source/outside-package"; 3]);

    app.write("web/main.ts", "import 'nosy';").install("nosy", "import '../../../shared.ts';");
    assert_eq!(codes(&app), ["source/link"]);

    app.write("web/main.ts", "import 'local';");
    for place in ["file:..", "..", "~/secrets", "user/repository", "1.tgz", "npm:other@1"] {
        app.write("package.json", json!({ "dependencies": { "local": place } }).to_string());
        assert_eq!(codes(&app), ["source/draft-dependency"], "{place}");
    }
}
