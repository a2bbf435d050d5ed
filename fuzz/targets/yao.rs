//! Well-formed programs, a byte for each expression, so that most inputs reach the checker and many the evaluator.
#![no_main]

mod evaluate;

use opkit_hns::{Package, Sources};

const PACKAGE: &str = "(manifest (id a) (version 1) (title A) (capabilities (tools echo))) (contract)
    (fn same (visibility exported) (description d) (effects) (params (a Float) (b Json)) (returns Json) (body (list a b)))
    (eval (requires (tools echo)) (types (record P (a Int) (b Json)) (union U (V) (W (a Float)))) @)";

/// `@` stands for an expression, `%` for a type and `$` for a name.
#[rustfmt::skip]
const EXPRESSIONS: &[&str] = &[
    "1", "0", "-1.5", "9223372036854775807", "1e308", "nil", "true", "\"a\"", "$", "$.a", "(list)", "(list @)",
    "(list @ @)", "(dict (a @) (b @))", "(json-object (case @) (value @))", "(record P (b @) (a @))", "(variant U.V)",
    "(variant U.W (a @))", "(some @)", "(none %)", "(ok @ %)", "(err @ %)", "(get @ $)", "(decode % @)", "(is % @)",
    "(from-json % @)", "(to-json @)", "(eq @ @)", "(lt @ @)", "(and @ @)", "(or @ @)", "(not @)", "(add @ @)",
    "(mul @ @)", "(sub @ @)", "(div @ @)", "(seq @ @)", "(bind $ @)", "(seq (bind $ @) @)", "(if @ @ @)",
    "(match @ ((case U.V) @) ((case U.W (a $)) @))", "(fallback @ @)", "(map @ $ @)",
    "(par (branch $ @) (branch c @))", "(call echo (a @))", "(same (b @) (a @))", "(infer (captures $) @)",
    "(infer (returns %) 1)", "(run @)",
];
#[rustfmt::skip]
const TYPES: &[&str] = &[
    "Int", "Float", "Bool", "String", "Bytes", "Nil", "Json", "P", "U", "(List %)", "(Map %)", "(Option %)",
    "(Result % %)", "(Program % (effects infer (tool echo)))",
];
const NAMES: &[&str] = &["a", "b", "x"];
const REPLIES: &[&str] = &["(eval @)", "1", r#"{"a": 1, "b": [0.5]}"#, r#"{"case": "V", "fields": {}}"#];

/// Once the bytes run out, every choice is the first, which holds no further ones.
fn expand(template: &str, bytes: &mut std::slice::Iter<u8>) -> String {
    let mut text = String::new();
    for character in template.chars() {
        let choices = match character {
            '@' => EXPRESSIONS,
            '%' => TYPES,
            '$' => NAMES,
            other => {
                text.push(other);
                continue;
            }
        };
        text += &expand(choose(choices, bytes), bytes);
    }
    text
}

fn choose<'c>(choices: &[&'c str], bytes: &mut std::slice::Iter<u8>) -> &'c str {
    choices[bytes.next().map_or(0, |byte| usize::from(*byte)) % choices.len()]
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let bytes = &mut data[..data.len().min(100)].iter();
    let source = expand(PACKAGE, bytes);
    let reply = expand(choose(REPLIES, bytes), bytes);
    if let Ok(package) = Package::load(Sources::file("a.hns", source)) {
        evaluate::check_and_run(package, &reply);
    }
});
