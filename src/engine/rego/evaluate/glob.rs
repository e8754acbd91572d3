//! `glob.match`, where a star stops at any delimiter and two stars stop at none.

use regorus::Value;

use crate::engine::patterns;

pub fn matches(given: &[Value]) -> Option<Value> {
    let delimiters = match &given[1] {
        Value::Null => String::new(),
        Value::Array(none) if none.is_empty() => ".".to_owned(),
        Value::Array(all) => {
            let one_letter = |each: &Value| each.as_string().ok()?.parse::<char>().ok();
            all.iter().map(one_letter).collect::<Option<_>>()?
        }
        _ => return None,
    };
    let regex = patterns::compiled(&as_regex(given[0].as_string().ok()?, &delimiters)?).ok()?;
    Some(regex.is_match(given[2].as_string().ok()?).into())
}

fn literal(letter: char) -> String {
    format!("\\x{{{:x}}}", u32::from(letter))
}

fn as_regex(glob: &str, delimiters: &str) -> Option<String> {
    let one = match delimiters {
        "" => ".".to_owned(),
        _ => format!("[^{}]", delimiters.chars().map(literal).collect::<String>()),
    };
    let (mut regex, mut letters, mut depth) = (String::new(), glob.chars().peekable(), 0);
    while let Some(letter) = letters.next() {
        regex += &match letter {
            '*' if letters.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => format!("{one}*"),
            '?' => one.clone(),
            '\\' => literal(letters.next()?),
            '[' => {
                let mut class = letters.next_if_eq(&'!').map_or("[", |_| "[^").to_owned();
                loop {
                    class += &match letters.next()? {
                        ']' => break class + "]",
                        '-' => "-".to_owned(),
                        '\\' => literal(letters.next()?),
                        member => literal(member),
                    };
                }
            }
            '{' => {
                depth += 1;
                "(?:".to_owned()
            }
            ',' if depth > 0 => "|".to_owned(),
            '}' if depth > 0 => {
                depth -= 1;
                ")".to_owned()
            }
            _ => literal(letter),
        };
    }
    Some(format!("(?s)^{regex}$"))
}
