//! The formula language.

use spam_core::*;

use crate::fixtures::*;

fn evaluate(text: &str) -> Result<Value, String> {
    let formula = Formula::parse(text, &["x", "v", "n", "odd name", "e"])
        .map_err(|error| format!("{error} {:?} {:?}", error.span(), error.help()))?;
    let inputs = [
        3.0.to_value(),
        [1.0, 2.0, 2.0].to_value(),
        i64::MAX.to_value(),
        "text".to_string().to_value(),
        7.0.to_value(),
    ];
    let ty = formula.output_type(&inputs.each_ref().map(Value::ty)).map_err(|error| error.to_string())?;
    let value = formula.apply(&Call::new(&inputs, ms(1500), ms(250))).map_err(|error| error.to_string())?;
    assert_eq!(value.ty(), ty, "{text}");
    Ok(value)
}

#[test]
fn formulas_compute() {
    let cases: &[(&str, &[f64])] = &[
        ("-x^2", &[-9.0]),
        ("2^3^2", &[512.0]),
        ("2^-1", &[0.5]),
        ("1 - 2 - 3 + 4 * 5 / 2", &[6.0]),
        ("t + dt", &[1.75]),
        ("e", &[7.0]),
        ("if(x > 2 && !(x >= 4) || false, 1, 2)", &[1.0]),
        ("if(`odd name` == `odd name`, min(x, 5, 1), max(x, 5))", &[1.0]),
        ("sin(pi / 6) + exp(ln(2)) + sqrt(16) + abs(-1)", &[7.5]),
        ("if(x > 0, x, 1 / 0)", &[3.0]),
        ("2 * v - [1, 1, x]", &[1.0, 3.0, 1.0]),
        ("norm(v) + v[1] + v.z + dot(v, v)", &[16.0]),
        ("cross([1, 0, 0], [0, 1, 0])", &[0.0, 0.0, 1.0]),
        ("rotation([0, 0, 1], pi / 2) * [1, 0, 0]", &[0.0, 1.0, 0.0]),
        ("angle(rotation(v, 0.5) * inverse(rotation(v, 0.2)))", &[0.3]),
        ("angle(slerp(rotation(v, 0.2), rotation(v, 1.0), 0.25))", &[0.4]),
    ];
    for (text, expected) in cases {
        assert_near(evaluate(text).expect(text).components(), expected);
    }
}

#[test]
fn an_integer_keeps_every_digit() {
    assert_eq!(evaluate("n - int(1)"), Ok(Value::Integer(i64::MAX - 1)));
    assert!(evaluate("n + int(1)").is_err());
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let cases: &[(&str, &[&str])] = &[
        ("2 * sinn(x)", &["sinn", "4..8", "`sin`"]),
        ("x + y", &["`y`", "4..5"]),
        ("(x + 1", &[")"]),
        ("x +", &["3..3"]),
        ("atan2(x)", &["atan2", "2"]),
        ("v[3]", &["[3]"]),
        ("v + [1, 2]", &["vector of 3", "vector of 2"]),
        ("if(x, 1, 2)", &["if"]),
    ];
    for (text, parts) in cases {
        assert_says(evaluate(text).expect_err(text), parts);
    }
}

#[test]
fn no_text_makes_the_parser_panic_or_overflow_its_stack() {
    assert!(evaluate(&"(".repeat(100_000)).is_err() && evaluate(&"-".repeat(100_000)).is_err());
    assert_near(evaluate(&["x"; 100_000].join("+")).unwrap().components(), &[300_000.0]);
    let pieces = [
        "x", "v", "n", "1", ".", "e", "(", ")", "[", "]", ",", "-", "^", "*", "<", "==", "!", "`", "if", "min", "é",
        " ", "%",
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    let valid = (0..30_000)
        .filter(|_| evaluate(&(0..rng.u8(1..9)).map(|_| rng.choice(pieces).unwrap()).collect::<String>()).is_ok());
    assert!((100..10_000).contains(&valid.count()));
}
