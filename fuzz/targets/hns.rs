//! Any text as a `.hns` file: printing it changes neither its forms nor its hash.
#![no_main]

mod evaluate;

use opkit_hns::syntax::{Form, read};
use opkit_hns::{Package, Sources};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(forms) = read("a.hns", text) else { return };
    let load = |text: &str| Package::load(Sources::file("a.hns", text));
    let package = load(text).ok();
    for print in [Form::to_string, Form::pretty] {
        // The line break keeps a symbol that starts with a byte-order mark from losing it.
        let printed: String = forms.iter().map(|form| format!("\n{}", print(form))).collect();
        assert_eq!(read("a.hns", &printed).as_ref(), Ok(&forms));
        assert_eq!(
            load(&printed).ok().map(|again| again.hash).as_ref(),
            package.as_ref().map(|package| &package.hash)
        );
    }
    if let Some(package) = package {
        evaluate::check_and_run(package, "1");
    }
});
