use std::sync::Arc;

use opkit_builder::{Live, Locate, Update};
use opkit_sdk_schema::Package;
use serde_json::Value;

use crate::support::App;

struct Developing {
    app: App,
    package: Arc<Package>,
    live: Live,
}

impl Developing {
    fn start() -> Self {
        let app = App::built(
            "import './look.css'; import { word } from './word'; import { one } from 'numbers'; console.log(word, one);",
        );
        app.install("numbers", "export const one = 1, two = 2;").install("letters", "export const a = 'a';");
        app.write("web/word.ts", "export const word = 'first';").write("web/look.css", "a { color: red }");
        let (package, mut live) = (Arc::new(Package::read(&app.root).value.unwrap()), Live::default());
        assert_eq!(live.load(&package).into_result().unwrap().0, Update::Reload);
        Self { app, package, live }
    }

    fn save(&mut self, path: &str, text: &str) -> Option<Update> {
        self.app.write(path, text);
        self.live.edit(&self.package, &[self.app.root.join(path)]).value
    }

    #[track_caller]
    fn hot(&mut self, path: &str, text: &str) -> Value {
        match self.save(path, text) {
            Some(Update::Hot(message)) => message,
            other => panic!("{other:?}"),
        }
    }

    fn file(&self, path: &str) -> String {
        String::from_utf8(self.live.files().get(path).unwrap().to_vec()).unwrap()
    }
}

#[test]
fn an_edit_sends_that_file_alone() {
    let mut page = Developing::start();
    let update =
        page.hot("web/word.ts", "import { two } from 'numbers'; export const word = 'second' + two;");
    let script = update["script"].as_str().unwrap();
    assert!(script.contains("second") && !script.contains("web/main.ts"), "{script}");
    let update = page.hot("web/look.css", "a { color: green }");
    assert_eq!(update["sheets"]["web/look.css"], "a{color:green}");
    assert!(!update["script"].as_str().unwrap().contains("web/"));
    assert_eq!(page.save("web/look.css", "a { color: green }"), Some(Update::Nothing));
}

#[test]
fn a_new_package_or_page_reloads() {
    let mut page = Developing::start();
    assert_eq!(page.save("web/word.ts", "export { a as word } from 'letters';"), Some(Update::Reload));
    assert_eq!(
        page.save("web/index.html", "<h1>New</h1><script type=module src=main.ts></script>"),
        Some(Update::Reload)
    );
}

#[test]
fn edits_made_while_the_build_is_broken_arrive_with_the_fix() {
    let mut page = Developing::start();
    assert_eq!(page.save("web/word.ts", "export const word = ;"), None);
    assert_eq!(page.save("web/look.css", "a { color: green }"), None);
    assert!(page.file("index.html").contains("a{color:red}"));
    assert_eq!(
        page.hot("web/word.ts", "export const word = 'fixed';")["sheets"]["web/look.css"],
        "a{color:green}"
    );
}

#[test]
fn an_update_has_a_source_map() {
    let mut page = Developing::start();
    let update = page.hot("web/word.ts", "type A = 1;\n\nexport const word = fail();");
    let (line, text) = (1..)
        .zip(update["script"].as_str().unwrap().lines())
        .find(|(_, text)| text.contains("fail()"))
        .unwrap();
    let url = format!("http://127.0.0.1:1/apps/t/d/{}", update["url"].as_str().unwrap());
    let found = page.live.files().locate(&url, line, text.find("fail").unwrap() as u32 + 1).unwrap();
    assert_eq!((found.file.as_str(), found.line, found.column), ("web/word.ts", 3, 21));
    let map: Value =
        serde_json::from_str(&page.file(&format!("{}.map", update["url"].as_str().unwrap()))).unwrap();
    assert_eq!(map["sourcesContent"][0], page.app.read("web/word.ts"));
}

#[test]
fn sources_and_private_files_are_not_served() {
    let page = Developing::start();
    for path in
        ["main.ts", "../main.ts", "../../application.json", "public/../main.ts", "assets/../../word.ts"]
    {
        assert!(page.live.files().get(path).is_none(), "{path}");
    }
}
