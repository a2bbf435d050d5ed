use opkit_hns::syntax::{Form, Kind, Span, read};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::{HEAD, Script, TYPES, check, check_package, load};

fn forms() -> impl Strategy<Value = Form> {
    let form = |kind| Form { kind, span: Span::default() };
    let atom = prop_oneof![
        "[^\\s();\"\u{feff}]{1,8}".prop_map(Kind::Symbol),
        "[a-z \"\\\\\n\r\t;()é]{0,40}".prop_map(Kind::String),
        any::<String>().prop_map(Kind::String),
    ];
    atom.prop_map(form).prop_recursive(6, 60, 6, move |inner| {
        prop::collection::vec(inner, 0..6).prop_map(Kind::List).prop_map(form)
    })
}

/// Each type, and ways to make a value of it. `<T>` stands for an expression of the type `T`, `%` for
/// a new name. The first way needs no other expression.
const GRAMMAR: &[(&str, &[&str])] = &[
    (
        "Int",
        &[
            "0",
            "7",
            "9223372036854775807",
            "(add <Int> <Int>)",
            "(div <Int> <Int>)",
            "(get <Point> x)",
            "(get <(Map Int)> a)",
            "(two (b <Float>) (a <Int>))",
        ],
    ),
    ("Float", &["1.5", "<Int>", "1e308", "(mul <Float> <Int>)", "(sub <Float> <Float>)", "(get <Point> y)"]),
    (
        "Bool",
        &[
            "true",
            "false",
            "(lt <Float> <Int>)",
            "(ge <String> <String>)",
            "(eq <Json> <Shape>)",
            "(not <Bool>)",
            "(and <Bool> <Bool> <Bool>)",
            "(or <Bool> (seq (bind % <Json>) <Bool>))",
            "(is Point <Json>)",
        ],
    ),
    ("String", &["\"a\"", "\"\""]),
    ("Point", &["(record Point (x 1) (y 2))", "(record Point (y <Float>) (x <Int>))"]),
    ("Shape", &["(variant Shape.Dot)", "(variant Shape.Line (from <Point>) (length <Int>))"]),
    ("(List Int)", &["(list 1)", "(list <Int> <Int>)", "(map <(List Int)> % (add % <Int>))"]),
    ("(Map Int)", &["(dict (a 1))", "(dict (b <Int>))", "(dict (b <Int>) (a <Int>))"]),
    ("(Option Point)", &["(none Point)", "(some <Point>)"]),
    (
        "Json",
        &[
            "(to-json nil)",
            "<Point>",
            "<(List Int)>",
            "<(Option Point)>",
            "(to-json <Shape>)",
            "(json-object (x <Int>) (y <Float>))",
            "(ok <Bool> Nil)",
        ],
    ),
];

/// Ways to make a value of any type `T`.
const OF_ANY_TYPE: &[&str] = &[
    "(if <Bool> <T> <T>)",
    "(fallback <T> <T>)",
    "(seq (bind % <T>) <Json> %)",
    "(seq <Json> (bind % <T>) (if <Bool> % <T>))",
    "(fallback (decode T <Json>) <T>)",
    "(from-json T (to-json <T>))",
    "(get (par (branch a <Json>) (branch b <T>)) b)",
    "(match <Shape> ((case Shape.Line (length %) (from %p)) (seq (add % %p.x) <T>)) ((case Shape.Dot) <T>))",
];

/// Now and then it puts in an expression of the wrong type, which the checker must refuse or the
/// evaluator survive.
fn expression(
    wanted: &str,
    depth: usize,
    choices: &mut impl Iterator<Item = usize>,
    names: &mut usize,
) -> String {
    let mut choose = |count: usize| choices.next().unwrap_or(0) % count;
    let wanted = if choose(40) == 39 { GRAMMAR[choose(GRAMMAR.len())].0 } else { wanted };
    let own = GRAMMAR.iter().find(|(name, _)| *name == wanted).unwrap().1;
    let way = match (depth, choose(3)) {
        (0, _) => own[0].into(),
        (_, 2) => OF_ANY_TYPE[choose(OF_ANY_TYPE.len())]
            .replace("<T>", &format!("<{wanted}>"))
            .replace(" T ", &format!(" {wanted} ")),
        _ => own[choose(own.len())].to_owned(),
    };
    *names += 1;
    let way = way.replace('%', &format!("v{names}"));
    let pieces = way.split(['<', '>']).enumerate();
    pieces
        .map(
            |(index, piece)| {
                if index % 2 == 0 { piece.into() } else { expression(piece, depth - 1, choices, names) }
            },
        )
        .collect()
}

fn program(choices: Vec<usize>) -> String {
    let body = expression("Json", 5, &mut choices.into_iter(), &mut 0);
    format!(
        "(fn two (params (a Int) (b Float)) (returns Int) (body (if (lt a b) a 2))) (eval (requires) {TYPES} {body})"
    )
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() }
}

#[test]
fn a_checked_program_meets_no_type_error() {
    let completed = std::cell::Cell::new(0);
    proptest!(config(1000), |(choices in prop::collection::vec(0..1000usize, 200))| {
        if let Ok(method) = check(&program(choices)) {
            let outcome = Script::default().run(&method, None, json!({}));
            prop_assert!(!outcome.starts_with("integrity"), "{}", outcome);
            completed.set(completed.get() + usize::from(!outcome.contains("failure")));
        }
    });
    assert!(completed.get() > 500, "only {} programs ran to their end", completed.get());
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn printing_and_reading_round_trip(form in forms()) {
        for text in [form.to_string(), form.pretty()] {
            prop_assert_eq!(read("t", &text).unwrap(), std::slice::from_ref(&form));
        }
    }

    #[test]
    fn layout_does_not_change_the_hash(form in forms()) {
        let hash = |text: String| load(&format!("{HEAD}(mind {text}) (eval {text})")).unwrap().hash;
        prop_assert_eq!(hash(form.to_string()), hash(format!("; note\n{}", form.pretty())));
    }

    #[test]
    fn any_bytes_get_a_package_or_a_diagnostic(bytes in prop::collection::vec(prop_oneof![any::<u8>(), select(b"()\"\\; \n".to_vec())], 0..80)) {
        let file = tempfile::Builder::new().suffix(".hns").tempfile().unwrap();
        std::fs::write(&file, [HEAD.as_bytes(), b"(eval ", &bytes, b")"].concat()).unwrap();
        let checked = opkit_hns::Package::read(file.path()).and_then(|package| opkit_hns::Method::check(package, [].into()));
        prop_assert!(checked.err().is_none_or(|error| error.code.starts_with("hns/") && error.line.is_some()));
    }

    #[test]
    fn a_damaged_program_is_refused_or_runs_soundly(
        choices in prop::collection::vec(0..1000usize, 40),
        damage in prop::collection::vec(any::<(prop::sample::Index, prop::sample::Index)>(), 1..3),
    ) {
        let source = format!("{HEAD}{}", program(choices)).replace('(', " ( ").replace(')', " ) ");
        let mut words: Vec<&str> = source.split(' ').collect();
        let atoms: Vec<usize> = (0..words.len()).filter(|&index| !["", "(", ")"].contains(&words[index])).collect();
        for (to, from) in damage {
            words[*to.get(&atoms)] = [from.get(&words), "", "()"][from.index(300) % 3];
        }
        if let Ok(method) = check_package(&words.join(" ")) {
            let outcome = Script::default().run(&method, None, json!({}));
            prop_assert!(!outcome.starts_with("integrity"), "{}", outcome);
        }
    }
}
