use std::sync::Arc;

use opkit_builder::{Live, check, single_file};
use opkit_sdk_schema::Package;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::App;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn jumble(pieces: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..14).prop_map(|pieces| pieces.concat())
}

const HTML: &[&str] = &[
    "<script>",
    "</script>",
    "<script type=module>",
    "<script src=main.ts>",
    "<style>",
    "</style",
    ">",
    "<!--",
    "-->",
    "é",
    "\r\n",
    "<img src='",
    "<img srcset='a.png 1x,",
    "a.png",
    "'",
    "<p style=\"background:url(",
    ")\"",
    "<p onclick>",
    "<svg><script/>",
    "<head>",
    "</head>",
    "<body>",
    "eval(1)",
    "<link rel=stylesheet href=look.css>",
    "<link rel=stylesheet href>",
    "&amp;",
    "<textarea>",
];
const SCRIPT: &[&str] = &[
    "import ",
    "export ",
    "default ",
    "* as a ",
    "{ a }",
    " from ",
    "'./main'",
    "'./look.css'",
    ";",
    "\n",
    "import.meta.glob(",
    "import(",
    "`./${a}.ts`",
    ")",
    "await ",
    "class {}",
    "function(){}",
    "enum E {A}",
    "namespace N { export const a = 1 }",
    "a = require('b')",
    "é",
    "new URL('./a.png', import.meta.url)",
    "= ",
    "const a",
    "declare ",
    "/** @jsx ( */",
];
const CSS: &[&str] = &[
    "@import ",
    "'look.css'",
    "url(a.png)",
    "url(",
    ";",
    "a",
    "{",
    "}",
    "--b:",
    "&",
    "@layer x",
    " layer(x)",
    "é",
    "\n",
    "/*",
    "composes: a",
    "__opkit_url_7__",
    "@font-face",
];

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn no_source_panics_and_every_place_is_in_its_file(html in jumble(HTML), script in jumble(SCRIPT), css in jumble(CSS), is_built: bool) {
        let (app, folder) = if is_built { (App::built(&script), "web/") } else { (App::served(""), "") };
        let page = format!("<script type=module src=main.ts></script><link rel=stylesheet href=look.css>{html}");
        app.write(&format!("{folder}index.html"), page).write(&format!("{folder}look.css"), css).write(&format!("{folder}a.png"), "");
        let checked = check(&app.root);
        for found in &checked.diagnostics {
            let (Some(file), Some(line)) = (&found.file, found.line) else { continue };
            prop_assert!((1..=app.read(file).split('\n').count()).contains(&(line as usize)), "{found}");
        }
        if is_built {
            let developed = Live::default().load(&Arc::new(Package::read(&app.root).value.unwrap()));
            prop_assert!(checked.has_errors() || !developed.has_errors(), "{:?}", developed.diagnostics);
        }
    }
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn no_string_ends_an_inlined_script(text in jumble(&["<", "/", "script", "SCRIPT", ">", " ", "!", "--", "\\\\", "</script", "<!--"])) {
        let app = App::served("<script src=a.js></script><script type=module src=a.js></script>");
        let html = single_file(&app.write("a.js", format!("console.log('{text}');")).build()).unwrap().to_lowercase();
        prop_assert_eq!(html.matches("</script").count(), 3);
        prop_assert!(!html.contains("<!--"));
    }
}
