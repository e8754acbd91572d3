//! A second opinion on the writer: the objects that the output must hold, worked out on plain values.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde_json::Value;

use super::outcome::{self, InternalError};
use crate::krm::{Change, Form, Input, InputError, Package, RelPath, annotations};
use crate::yaml::Patch;

/// How often each object is expected and what to call it, by a hash of its file and its value.
pub struct Census {
    expected: HashMap<u64, (usize, String)>,
    has_files: bool,
}

impl Census {
    pub fn after(package: &Package<'_>, changes: &[Change]) -> Result<Self, InternalError> {
        let has_files = package.input.form != Form::Stream;
        let mut census = Self { expected: HashMap::default(), has_files };
        let (mut outcomes, additions) = outcome::sort(package, changes.iter().cloned())?;
        for (ix, object) in package.objects() {
            let outcome = outcomes.remove(&ix).unwrap_or_default();
            if !outcome.is_deleted {
                let value = Patch::from_iter(outcome.edits).applied_to(object.node);
                census.expect(outcome.destination.as_ref().or(object.file.as_ref()), value);
            }
        }
        for addition in additions {
            match addition {
                outcome::Addition::New(file, object) => census.expect(Some(&file), object),
                outcome::Addition::Carry(..) => {}
                outcome::Addition::Copy(ix, file, edits) => {
                    census
                        .expect(Some(&file), Patch::from_iter(edits).applied_to(package[ix].node));
                }
            }
        }
        Ok(census)
    }

    fn expect(&mut self, file: Option<&RelPath>, object: Value) {
        let name = format!("{} {}", object["kind"], object["metadata"]["name"]);
        self.expected.entry(self.key(file, object)).or_insert((0, name)).0 += 1;
    }

    fn key(&self, file: Option<&RelPath>, mut object: Value) -> u64 {
        if self.has_files {
            return FixedState::default().hash_one((file, object));
        }
        // In a stream the writer keeps files as annotations, and may add the mappings around them.
        if let Some(object) = object.as_object_mut() {
            let mut metadata = object.remove("metadata").unwrap_or_default();
            let mut annotations =
                metadata.as_object_mut().and_then(|all| all.remove("annotations"));
            if let Some(Value::Object(all)) = &mut annotations {
                all.retain(|key, _| !annotations::PLACE.contains(&key.as_str()));
            }
            let parts = [("metadata", metadata), ("metadata.annotations", annotations.into())];
            for (key, part) in parts {
                if !part.is_null() && part.as_object().is_none_or(|part| !part.is_empty()) {
                    object.insert(key.to_owned(), part);
                }
            }
        }
        FixedState::default().hash_one(object)
    }

    /// Passes `output` on if it could be read, and holds just the expected objects.
    pub fn confirm(mut self, output: Result<Input, InputError>) -> Result<Input, InternalError> {
        let unreadable =
            |error| InternalError(format!("the output cannot be read again ({error})"));
        let output = output.map_err(unreadable)?;
        for (ix, object) in Package::read(&output).map_err(unreadable)?.objects() {
            match self.expected.get_mut(&self.key(object.file.as_ref(), object.node.to_json())) {
                Some((count @ 1.., _)) => *count -= 1,
                _ => {
                    let (kind, name, at) = (object.kind(), object.name, ix.index() + 1);
                    let what =
                        format!("object {at} of the output, {kind}/{name}, is not as planned");
                    return Err(InternalError(what));
                }
            }
        }
        match self.expected.into_values().filter(|(count, _)| *count > 0).min() {
            Some((_, name)) => Err(InternalError(format!("the output would lack {name}"))),
            None => Ok(output),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::krm::Source;
    use crate::yaml::{Edit, Path};

    const TWO: &str = "{kind: A, metadata: {name: a}}\n---\n{kind: B, size: 1}\n";

    fn stream(text: &str) -> Result<Input, InputError> {
        Ok(Input::new(Form::Stream, vec![Source::parse("x".into(), None, text.into())?]))
    }

    fn verdict(output: &str) -> Result<(), String> {
        let input = stream(TWO).unwrap();
        let package = Package::read(&input).unwrap();
        let (last, _) = package.objects().last().unwrap();
        let census =
            Census::after(&package, &[Change::Edit(last, Edit::set(Path::of(&["size"]), 2))]);
        census.unwrap().confirm(stream(output)).map(drop).map_err(|error| error.0)
    }

    #[test]
    fn only_the_planned_objects_pass() {
        let planned = TWO.replace('1', "2");
        assert_eq!(verdict(&planned), Ok(()));
        assert!(verdict(TWO).unwrap_err().contains("B/, is not as planned"));
        assert!(verdict("{kind: B, size: 2}").unwrap_err().contains("would lack \"A\" \"a\""));
        assert!(verdict(&format!("{planned}---\n{planned}")).unwrap_err().contains("object 3"));
        assert!(verdict("[").unwrap_err().contains("cannot be read again"));
    }
}
