//! Seeded properties. `PROPTEST_CASES` runs them for longer.

use opkit_sdk_schema::editor::{python_types, typescript_types};
use opkit_sdk_schema::manifest::normalize_path;
use opkit_sdk_schema::{Checked, Manifest, ScenarioFile, json};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// Words of both formats, so that generated files get past the first check.
const WORDS: &str = "id title ui root entry source backend kind python operations input type object properties $ref # \
    #/properties $defs examples enum anyOf capabilities storage.app dataSchema migrations 2 a:b permissions https \
    prefix steps kept start value click fill with run state equals within css name nth count expect .. é~/";

fn values() -> impl Strategy<Value = Value> {
    let word = || prop::sample::select(WORDS.split(' ').collect::<Vec<_>>());
    let leaf = prop_oneof![
        4 => word().prop_map(Value::from),
        1 => (-2..4i64).prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            3 => prop::collection::vec((word(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

/// Whatever is refused is refused at a place, with a remedy.
fn assert_explained<T>(checked: &Checked<T>) {
    assert!(checked.value.is_some() || checked.has_errors());
    assert!(checked.diagnostics.iter().all(|finding| finding.line.is_some() && finding.hint.is_some()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_manifest_is_read_or_explained(extra in values(), schema in values()) {
        let mut written = json!({
            "id": "a", "title": "A", "version": "1", "operations": {"a": {"input": schema}},
            "backend": {"kind": "python", "entry": "a:b"},
        });
        written.as_object_mut().unwrap().extend(extra.as_object().cloned().unwrap_or_default());
        let checked = Manifest::parse(written.to_string().as_bytes());
        assert_explained(&checked);
        if let Ok((manifest, _)) = checked.into_result() {
            prop_assert!(typescript_types(&manifest).contains("interface Operations"));
            prop_assert!(python_types(&manifest).contains("TypedDict"));
            prop_assert_eq!(Manifest::parse(json!(manifest).to_string().as_bytes()).value, Some(manifest));
        }
    }

    #[test]
    fn any_scenario_is_read_or_explained(steps in prop::collection::vec(values(), 1..4), cut in 0..2000usize) {
        let text = json!({"steps": steps}).to_string();
        let checked = ScenarioFile::parse("scenarios/a.json", &text.as_bytes()[..cut.min(text.len())], None);
        assert_explained(&checked);
        if let Ok((file, _)) = checked.into_result() {
            prop_assert_eq!(file.scenario.steps.len(), steps.len());
        }
    }

    #[test]
    fn the_canonical_text_means_the_same(value in values()) {
        let text = json::canonical(&value);
        prop_assert_eq!(json::canonical(&serde_json::from_str(&text).unwrap()), text);
    }

    #[test]
    fn a_normal_path_stays_inside(path in r"[a./\\:]{0,10}") {
        if let Some(normal) = normalize_path(&path) {
            prop_assert!(normal == "." || normal.split('/').all(|part| !matches!(part, "" | "." | "..")));
        }
    }
}
