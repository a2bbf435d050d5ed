use crate::support::{programs, types_of};

#[test]
fn declarations() {
    programs(&[
        (
            "(eval (types (record A (b (List B))) (union B (V (c C))) (record C)) (record A (b (map (list) n (variant B.V (c (record C)))))))",
            r#"{"b":[]}"#,
        ),
        ("(eval (types (record A (a (Option A)))) 1)", "hns/recursive-type"),
        (
            "(eval (types (record A (b B)) (union B (V (c (Map C)))) (record C (a (Program A (effects))))) 1)",
            "hns/recursive-type",
        ),
        ("(eval (types (record A (b B) (c B)) (record B (A Int) (r (Ref A)))) 1)", "1"),
        ("(eval (types (union U)) 1)", "hns/invalid-type"),
        ("(eval (types (record String)) 1)", "hns/duplicate-name"),
        ("(eval (types (record List)) 1)", "hns/duplicate-name"),
        ("(eval (types (record EvidenceCandidate)) 1)", "hns/duplicate-name"),
        ("(eval (types (record A) (record A)) 1)", "hns/duplicate-name"),
        ("(eval (types (record A (x Int) (x Int))) 1)", "hns/duplicate-name"),
        ("(eval (types (union U (V) (V))) 1)", "hns/duplicate-name"),
        ("(eval (types (record A (x int))) 1)", "hns/invalid-type"),
        ("(eval (types (alias A Int)) 1)", "hns/invalid-form"),
    ]);
}

#[test]
fn written_types() {
    let all = "(Result (List (Map Bytes)) (Program (Ref agent) (effects infer (tool a) (host view.b) (program infer))))";
    types_of(&[
        (&format!("(none {all})"), &format!("(Option {all})")),
        ("(none List)", "hns/invalid-type"),
        ("(none (Map String Int))", "hns/invalid-type"),
        ("(none (Program Int))", "hns/invalid-type"),
        ("(none (Program Int (effects magic)))", "hns/invalid-form"),
        ("(none \"Int\")", "hns/invalid-type"),
    ]);
}

#[test]
fn the_common_type_is_the_one_that_the_other_fits() {
    let both = |narrow: &str, wide: &str, expected: &str| {
        types_of(&[
            (&format!("(if true {narrow} {wide})"), expected),
            (&format!("(if true {wide} {narrow})"), expected),
        ]);
    };
    for (narrow, wide) in [
        ("Int", "Float"),
        ("Point", "Json"),
        ("(List Int)", "(List Float)"),
        ("(Map String)", "(Map Json)"),
        ("(Result Int Int)", "(Result Float Json)"),
        ("(Program Int (effects))", "(Program Float (effects infer))"),
    ] {
        both(&format!("(none {narrow})"), &format!("(none {wide})"), &format!("(Option {wide})"));
    }
    for (one, other) in [
        ("Int", "String"),
        ("Nil", "Int"),
        ("String", "Bytes"),
        ("Point", "Other"),
        ("Point", "(Map Json)"),
        ("(Ref a)", "(Ref b)"),
        ("(Result Int Float)", "(Result Float Int)"),
        ("(Program Int (effects infer))", "(Program Int (effects (tool a)))"),
    ] {
        both(&format!("(none {one})"), &format!("(none {other})"), "hns/type-mismatch");
    }
    both(
        "(par (branch c 1) (branch b 1) (branch a 1))",
        "(par (branch a 1.5) (branch b 1))",
        "(Record (a Float) (b Int))",
    );
    both("(par (branch x 1) (branch y 1.5))", "(record Point (x 1) (y 1))", "hns/type-mismatch");
}
