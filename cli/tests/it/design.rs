use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::new::template_names;
use crate::support::{Sandbox, repository};

const BUILT_IN: [&str; 4] = ["editorial-workbench", "ledger-grid", "field-atlas", "kinetic-signal"];

/// The variables that `app` has in the light theme and in the dark one.
fn themes(sandbox: &Sandbox, app: &str) -> [BTreeMap<String, String>; 2] {
    let css = sandbox.read(&format!("{app}/web/tokens.css"));
    let declaration = Regex::new(r"(?m)^  --([\w-]+): (.+);$").unwrap();
    let variables =
        |css| declaration.captures_iter(css).map(|found| (found[1].into(), found[2].into())).collect();
    [variables(css.split_once("data-theme-mode").unwrap().0), variables(&css)]
}

fn luminance(color: &str) -> f64 {
    let channel = |at| f64::from(u8::from_str_radix(&color[at..at + 2], 16).unwrap()) / 255.0;
    [(1, 0.2126), (3, 0.7152), (5, 0.0722)].iter().map(|(at, weight)| channel(*at).powf(2.2) * weight).sum()
}

#[track_caller]
fn assert_readable(sandbox: &Sandbox, app: &str) {
    let [light, dark] = themes(sandbox, app);
    assert!(luminance(&light["color-page"]) > 0.5 && luminance(&dark["color-page"]) < 0.1, "{app}");
    for theme in [light, dark] {
        let on_grounds =
            ["page", "surface", "accent-soft"].map(|ground| [("text", ground), ("muted", ground)]);
        for (ink, ground) in
            on_grounds.concat().into_iter().chain([("on-accent", "accent"), ("danger", "danger-soft")])
        {
            let [a, b] = [ink, ground].map(|role| luminance(&theme[&format!("color-{role}")]) + 0.05);
            assert!(a.max(b) / a.min(b) > 4.4, "{app}: {ink} on {ground} in {theme:#?}");
        }
    }
}

#[test]
fn the_built_in_designs_are_readable_and_differ_in_more_than_colour() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(sandbox.opkit(&["design", "list"]));
    for name in BUILT_IN {
        sandbox.opkit(&["new", name, "--design", name]).succeeded();
        assert_readable(&sandbox, name);
        assert_eq!(
            sandbox.opkit(&["design", "export", name]).stdout,
            sandbox.read(&format!("{name}/DESIGN.md"))
        );
    }
    for token in ["color-accent", "font-title", "radius", "space", "card-shadow"] {
        let values = BUILT_IN.map(|name| themes(&sandbox, name)[0][token].clone());
        assert_eq!(BTreeSet::from(values).len(), 4, "{token}");
    }
}

#[test]
fn templates_use_only_tokens_that_every_design_has() {
    let sandbox = Sandbox::new();
    sandbox.write("words.md", "# Just prose\n");
    insta::assert_snapshot!(sandbox.opkit(&["new", "app", "--design", "words.md"]).stderr);
    let [tokens, _] = themes(&sandbox, "app");
    let sheets = template_names().into_iter().map(|name| format!("{name}/web/style.css"));
    let used = Regex::new(r"var\(--([\w-]+)").unwrap();
    for sheet in sheets.chain(["shared/web/base.css".into()]) {
        let css = std::fs::read_to_string(repository().join("templates").join(&sheet)).unwrap();
        for name in used.captures_iter(&css).map(|found| found[1].to_owned()) {
            assert!(tokens.contains_key(&name) || name == "widest", "{sheet} uses --{name}");
        }
    }
}

#[test]
fn a_design_from_elsewhere_is_completed_for_both_themes() {
    let sandbox = Sandbox::new();
    let design = "---\nomitted: [spacing, { section: rounded }]\ncolors:\n  plum: rgb(122 31 92)\n  \
                  primary: \"{colors.plum}\"\n  neutral: ivory\ntypography:\n  h1:\n    fontFamily: Public Sans\n    \
                  fontSize: 48px\n---\n# House style\n";
    sandbox
        .write("plain.md", design)
        .write("windows.md", format!("\u{feff}{}", design.replace('\n', "\r\n")));
    for name in ["plain", "windows"] {
        sandbox.opkit(&["new", name, "--design", &format!("{name}.md")]).succeeded();
    }
    assert_eq!(sandbox.read("plain/DESIGN.md"), design);
    assert_eq!(themes(&sandbox, "plain"), themes(&sandbox, "windows"));
    insta::assert_snapshot!(sandbox.read("plain/web/tokens.css"));

    for (accent, page) in [("yellow", "white"), ("navy", "black"), ("#777", "#1a1030"), ("hotpink", "wheat")]
    {
        sandbox
            .write("few.md", format!("---\ncolors: {{ primary: '{accent}', background: '{page}' }}\n---\n"));
        sandbox.opkit(&["design", "import", "few.md", "plain", "--force"]).succeeded();
        assert_readable(&sandbox, "plain");
    }
}

#[test]
fn a_bad_design_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    let refusals = [
        "colors:\n  primary: #123456",
        "colors:\n  primary: \"red; } body { display: none\"",
        "colors: { a: '{colors.b}', b: '{colors.a}' }",
        "colors:\n  a: red\n  a: blue",
        "colors:\n  a: &brand red\n  b: *brand",
        "colors: { a: red",
        "typography: { body: { fontFamily: 'x\"; color: red' } }",
        "rounded: { md: huge }",
        "effects: { page-pattern: 'URL(x.png)' }",
    ]
    .map(|yaml| {
        sandbox.write("bad.md", format!("---\n{yaml}\n---\n"));
        let problem =
            &sandbox.opkit(&["new", "app", "--design", "bad.md", "--json"]).json()["diagnostics"][0];
        format!("{} {} {}", problem["line"], problem["code"], problem["message"])
    });
    insta::assert_snapshot!(refusals.join("\n"));
    insta::assert_snapshot!(sandbox.opkit(&["new", "app", "--design", "ledger-gird"]));
    assert!(!sandbox.path("app").exists());
}

#[test]
fn import_restyles_an_app_but_keeps_a_design_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.opkit(&["new", "app"]).succeeded();
    insta::assert_snapshot!(sandbox.opkit(&["design", "import", "ledger-grid", "app"]));
    sandbox.edit("app/DESIGN.md", "#1743b3", "#006644");
    sandbox.opkit(&["design", "import", "app/DESIGN.md", "app"]).succeeded();
    insta::assert_snapshot!(sandbox.opkit(&["design", "import", "field-atlas", "app"]));

    sandbox.opkit(&["new", "sibling", "--design", "app"]).succeeded();
    for app in ["app", "sibling"] {
        assert_eq!(themes(&sandbox, app)[0]["color-accent"], "#006644");
    }
}

#[test]
fn the_configured_design_is_the_default_for_new_apps_only() {
    let sandbox = Sandbox::new();
    sandbox.opkit(&["new", "earlier"]).succeeded();
    sandbox.write("../home/config.toml", "[new]\ndesign = \"field-atlas\"\n");
    sandbox.opkit(&["new", "later"]).succeeded();
    sandbox.opkit(&["new", "chosen", "--design", "ledger-grid"]).succeeded();
    sandbox.opkit(&["build", "earlier"]).succeeded();
    for (app, design) in
        [("earlier", "editorial-workbench"), ("later", "field-atlas"), ("chosen", "ledger-grid")]
    {
        assert!(sandbox.read(&format!("{app}/DESIGN.md")).contains(&format!("name: {design}")), "{app}");
    }
}
