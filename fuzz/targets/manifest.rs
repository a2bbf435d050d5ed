//! Any bytes as a manifest: one that is accepted has a page to serve, and means the same once packaged.
#![no_main]

mod findings;

use opkit_sdk_schema::schema::Validator;
use opkit_sdk_schema::{Candidate, MANIFEST_FILE, Manifest, editor};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(manifest) = findings::accepted(Manifest::parse(bytes), bytes) else { return };
    let page = manifest.ui_path(&manifest.ui.entry).expect("the entry is served");
    assert!(page.split('/').all(|part| !matches!(part, "" | "." | "..")), "{page}");
    for operation in manifest.operations.values() {
        let _ = Validator::new(&operation.input).unwrap().validate(&operation.output);
    }
    editor::typescript_types(&manifest);
    editor::python_types(&manifest);

    let packaged = Candidate::from_files([(MANIFEST_FILE.into(), bytes.into())].into()).unwrap();
    let again = Candidate::from_files(packaged.files().clone()).unwrap();
    assert_eq!((again.manifest(), again.digest()), (&manifest, packaged.digest()));
    serde_json::from_slice::<&serde_json::value::RawValue>(&packaged.files()[MANIFEST_FILE]).unwrap();
});
