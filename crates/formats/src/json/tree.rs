//! Scans a value into a tree, for the few that are needed whole: headers, and arguments on demand.

use serde_json::{Map, Value};

use super::{ByteIndex, Cursor, Form, Scan, Stop, Within};
use crate::limits::{MAX_JSON_DEPTH, MAX_JSON_VALUES};

/// The value at the start of `bytes`, repaired if need be. `is_last` tells that nothing follows `bytes`.
pub fn parse_tree(bytes: &[u8], is_last: bool) -> Scan<Value> {
    let mut index = ByteIndex::default();
    let mut cursor = Cursor::new(bytes, index.build(bytes), is_last);
    match tree(&mut cursor, Within::Object, 0, &mut 0) {
        Err(Stop::Malformed) => tree(&mut cursor.lenient(0), Within::Object, 0, &mut 0),
        scanned => scanned,
    }
}

/// An integer as a number if a double holds it exactly, else as a string, so that no reader of JSON rounds an id.
pub fn exact_integer(value: i128) -> Value {
    if value.unsigned_abs() <= 1 << 53 { Value::from(value as i64) } else { Value::from(value.to_string()) }
}

/// An integer, which a script may have put in quotes.
pub fn integer(value: &Value) -> Option<i128> {
    value.as_i64().map(i128::from).or_else(|| value.as_str()?.parse().ok()).or_else(|| Some(value.as_f64()? as i128))
}

fn tree<const LENIENT: bool>(
    cursor: &mut Cursor<'_, LENIENT>,
    within: Within,
    depth: usize,
    values: &mut usize,
) -> Scan<Value> {
    *values += 1;
    match cursor.peek()? {
        // An event and its `args` are two levels that the scanner does not count.
        _ if depth > MAX_JSON_DEPTH + 2 => Err(Stop::TooDeep),
        _ if *values > MAX_JSON_VALUES => Err(Stop::TooMany),
        b'{' => {
            let mut members = Map::new();
            cursor.object(|cursor, key| {
                members.insert(key.text().into_owned(), tree(cursor, Within::Object, depth + 1, values)?);
                Ok(())
            })?;
            Ok(Value::Object(members))
        }
        b'[' => {
            let mut items = Vec::new();
            cursor.array(|cursor| tree(cursor, Within::Array, depth + 1, values).map(|item| items.push(item)))?;
            Ok(Value::Array(items))
        }
        _ => {
            let token = cursor.value(within)?;
            let text = token.text();
            Ok(match token.form {
                Form::Absent => Value::Null,
                Form::Boolean => Value::Bool(text == "true"),
                Form::Number => match text.parse() {
                    Ok(integer) => exact_integer(integer),
                    Err(_) => token.float().map_or_else(|| Value::from(text), Value::from),
                },
                _ => Value::from(text),
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || "(?s).{0,12}|[\"\\\\{}\\[\\],: a]{0,70}";
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            any::<i16>().prop_map(|n| Value::from(f64::from(n) / 8.0)),
            text().prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(400))]

        #[test]
        fn valid_json_reads_as_serde_json_wrote_it(value in any_json()) {
            let value = json!([value]);
            for text in [value.to_string(), format!("{value:#}")] {
                prop_assert_eq!(parse_tree(text.as_bytes(), true), Ok(value.clone()));
                prop_assert_eq!(parse_tree(&text.as_bytes()[..text.len() / 2], false), Err(Stop::Incomplete));
            }
        }
    }

    #[test]
    fn a_tree_has_no_more_values_than_the_limit() {
        let (text, mut index) = (b"[1, [2], 3]", ByteIndex::default());
        let cursor = Cursor::new(text, index.build(text), true);
        let with_room = |room| tree(&mut { cursor }, Within::Object, 0, &mut (MAX_JSON_VALUES - room));
        assert_eq!((with_room(5), with_room(4)), (Ok(json!([1, [2], 3])), Err(Stop::TooMany)));
    }

    #[test]
    fn broken_values_keep_their_text() {
        for (text, want) in [
            (&br#"{"a": "C:\Users\net.py", "b": 1}"#[..], json!({"a": "C:\\Users\\net.py", "b": 1})),
            (br#"{"a": "C:\dir\", "b": 1}"#, json!({"a": "C:\\dir\\", "b": 1})),
            (br#"{"a": "C:\temp\", "b": 1}"#, json!({"a": "C:\\temp\\", "b": 1})),
            (br#"{"a": "f("x", "y")", "b": 1}"#, json!({"a": "f(\"x\", \"y\")", "b": 1})),
            (br#"{"a": ""x"", "b": ["y"z"]}"#, json!({"a": "\"x\"", "b": ["y\"z"]})),
            (b"{\"a\": \"caf\xe9\n\"}", json!({"a": "caf\u{fffd}\n"})),
            (
                br#"{"a": N/A, "b": -inf, "c": , "d": (1, 2),}"#,
                json!({"a": "N/A", "b": "-inf", "c": null, "d": "(1, 2)"}),
            ),
            (br#"{"a": [1, nan, 2] "b": 0x1f}"#, json!({"a": [1, "nan", 2], "b": "0x1f"})),
            (br#"{"a": "\ud83d\ude00 \ud83d"}"#, json!({"a": "\u{1f600} \u{fffd}"})),
        ] {
            assert_eq!(parse_tree(text, true), Ok(want), "{}", String::from_utf8_lossy(text));
        }
    }
}
