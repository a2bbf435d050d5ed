//! Each test builds, changes one thing that a cache could overlook, and builds again.

use crate::support::App;

fn app_with_package() -> App {
    let app = App::built("import { word } from 'outer'; console.log(word);");
    app.install("outer", "export { word } from 'inner';").install("inner", "export { word } from './word';");
    app.write("node_modules/inner/word/index.js", "export const word = 'first';");
    assert!(app.scripts().contains("first"));
    app
}

#[test]
fn a_package_file_is_edited_and_keeps_its_size_and_date() {
    let app = app_with_package();
    let path = "node_modules/inner/word/index.js";
    let modified = app.root.join(path).metadata().unwrap().modified().unwrap();
    app.write(path, "export const word = 'later';");
    std::fs::File::options().write(true).open(app.root.join(path)).unwrap().set_modified(modified).unwrap();
    assert!(app.scripts().contains("later"));
}

#[test]
fn a_file_appears_that_resolves_ahead_of_the_linked_one() {
    let app = app_with_package();
    app.write("node_modules/inner/word.js", "export const word = 'nearer';");
    assert!(app.scripts().contains("nearer"));
    app.install("outer/node_modules/inner", "export const word = 'nested';");
    assert!(app.scripts().contains("nested"));
}

#[test]
fn a_package_names_another_entry() {
    let app = app_with_package();
    app.write("node_modules/inner/other.js", "export const word = 'other';").scripts();
    app.write("node_modules/inner/package.json", r#"{"main": "other.js"}"#);
    assert!(app.scripts().contains("other"));
}

#[test]
fn the_tsconfig_changes_how_an_unchanged_file_compiles() {
    let app = App::built("import './view';");
    app.write("web/view.tsx", "console.log(<p />);");
    for library in ["one", "two"] {
        app.write(
            &format!("node_modules/{library}/jsx-runtime.js"),
            format!("export const jsx = () => 'by {library}';"),
        );
        app.write("tsconfig.json", format!(r#"{{"compilerOptions": {{"jsxImportSource": "{library}"}}}}"#));
        assert!(app.scripts().contains(&format!("by {library}")));
    }
}

#[test]
fn a_file_appears_that_a_glob_matches() {
    let app = App::built("console.log(import.meta.glob('./parts/*.ts', { eager: true }));");
    app.write("web/parts/a.ts", "export default 'part a';").scripts();
    app.write("web/parts/b.ts", "export default 'part b';");
    assert!(app.scripts().contains("part b"));
}

#[test]
fn a_damaged_cache_is_only_a_slower_build() {
    let app = app_with_package();
    let digest = app.build().digest().to_owned();
    let folder =
        format!("cache/build/{:016x}", xxhash_rust::xxh3::xxh3_64(app.root.as_os_str().as_encoded_bytes()));
    let files: Vec<_> =
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder).read_dir().unwrap().collect();
    assert_eq!(files.len(), 2, "the compiled files and the linked packages");
    for file in files {
        let path = file.unwrap().path();
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(&path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(app.build().digest(), digest);
}

#[test]
fn a_first_build_leaves_out_what_only_unused_code_imports() {
    let app =
        App::built("import { used, spare } from 'two'; console.log(used); export const never = () => spare;");
    app.install("two", "export const used = 'is used', spare = 'is spare';");
    let first = app.scripts();
    assert!(first.contains("is used") && !first.contains("is spare"), "{first}");
    assert_eq!(app.scripts(), first);
}
