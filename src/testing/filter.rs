//! `--run`: which cases of the suites to run, as `gator verify` chooses them.

use std::str::FromStr;

use regex::Regex;

use crate::schema::Pattern;

#[derive(Clone)]
pub enum Filter {
    /// `NAME` is that of a test or of a case.
    Either(Regex),
    /// `TEST//CASE`.
    Both(Regex, Regex),
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let regex = |text| {
            let pattern = Pattern::new(text);
            pattern.regex().cloned().ok_or_else(|| {
                let fault = pattern.fault().unwrap_or_else(|| "it is too large".into());
                format!("it is not a regular expression of Go: {fault}")
            })
        };
        match text.split("//").collect::<Vec<_>>()[..] {
            [name] => Ok(Self::Either(regex(name)?)),
            [test, case] => Ok(Self::Both(regex(test)?, regex(case)?)),
            _ => Err("it may have one // at most, between a test and a case".into()),
        }
    }
}

impl Filter {
    pub(super) fn takes_test<'c>(
        &self,
        test: &str,
        mut cases: impl Iterator<Item = &'c str>,
    ) -> bool {
        match self {
            Self::Either(name) => name.is_match(test) || cases.any(|case| name.is_match(case)),
            Self::Both(name, _) => name.is_match(test),
        }
    }

    /// For a case of a test that it takes.
    pub(super) fn takes_case(&self, test: &str, case: &str) -> bool {
        match self {
            Self::Either(name) => name.is_match(test) || name.is_match(case),
            Self::Both(_, name) => name.is_match(case),
        }
    }
}
