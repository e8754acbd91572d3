//! Which types fit which, and what that tells of the types that are still open.

use std::cell::Cell;

use crate::engine::cel::types::{Container, Type};

/// A few macros in a row can double a type again and again.
const MOST_STEPS: usize = 5_000_000;
const DEEPEST: usize = 300;

#[derive(Default)]
pub struct Bindings {
    bound: Vec<Option<Type>>,
    /// Each change with what it replaced, so that a failed attempt can be undone.
    changes: Vec<(usize, Option<Type>)>,
    steps: Cell<usize>,
}

impl Bindings {
    /// If so, none of its answers since can be trusted.
    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > MOST_STEPS
    }

    fn may_step(&self, depth: usize) -> bool {
        self.steps.set(self.steps.get() + if depth > DEEPEST { MOST_STEPS } else { 1 });
        !self.is_exhausted()
    }

    pub fn fresh(&mut self) -> Type {
        self.bound.push(None);
        Type::Variable(self.bound.len() - 1)
    }

    /// A signature's types, with new variables for its own.
    pub fn instantiate(&mut self, ty: &Type, fresh: &mut [Option<Type>; 2]) -> Type {
        match ty {
            Type::Variable(number) => fresh[*number].get_or_insert_with(|| self.fresh()).clone(),
            Type::Of(container, parameters) => Type::Of(
                *container,
                parameters.iter().map(|each| self.instantiate(each, fresh)).collect(),
            ),
            _ => ty.clone(),
        }
    }

    /// With what is known so far.
    pub fn known(&self, ty: &Type) -> Type {
        self.substitute(ty, false, 0)
    }

    /// With `dyn` for what is still open.
    pub fn settled(&self, ty: &Type) -> Type {
        self.substitute(ty, true, 0)
    }

    fn substitute(&self, ty: &Type, is_final: bool, depth: usize) -> Type {
        let inner = |ty: &Type| self.substitute(ty, is_final, depth + 1);
        match ty {
            _ if !self.may_step(depth) => Type::Error,
            Type::Variable(number) => match &self.bound[*number] {
                Some(bound) => inner(bound),
                None if is_final => Type::Dyn,
                None => ty.clone(),
            },
            Type::Of(container, parameters) => {
                Type::Of(*container, parameters.iter().map(inner).collect())
            }
            // A tree must not keep the fields alive: each variable would hold all those before it.
            Type::Object(object) if is_final => Type::object(&object.name, []),
            _ => ty.clone(),
        }
    }

    /// Whether each of `given` fits its own of `wanted`. Only then is anything learnt.
    pub fn accept(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        let fits = self.all_fit(given, wanted, 0);
        while let Some((number, before)) = self.changes.pop() {
            if !fits {
                self.bound[number] = before;
            }
        }
        fits
    }

    pub fn accept_one(&mut self, given: &Type, wanted: &Type) -> bool {
        self.accept(std::slice::from_ref(given), std::slice::from_ref(wanted))
    }

    /// The type of a literal's items so far, with one more.
    pub fn join(&mut self, so_far: Option<Type>, next: Type) -> Type {
        match so_far {
            None => next,
            Some(so_far) if self.accept_one(&so_far, &next) => more_general(&so_far, &next).clone(),
            Some(_) => Type::Dyn,
        }
    }

    fn all_fit(&mut self, a: &[Type], b: &[Type], depth: usize) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.fits(a, b, depth + 1))
    }

    fn fits(&mut self, a: &Type, b: &Type, depth: usize) -> bool {
        if !self.may_step(depth) {
            return true;
        }
        if let Type::Variable(number) = *b {
            let was_bound = self.bound[number].is_some();
            match self.bind(number, a, depth) {
                false if !was_bound => {}
                fits => return fits,
            }
        }
        match (a, b) {
            (Type::Variable(number), _) => self.bind(*number, b, depth),
            (Type::Dyn | Type::Error, _) | (_, Type::Dyn | Type::Error) => true,
            (Type::Null, other) | (other, Type::Null) => matches!(
                other,
                Type::Null
                    | Type::Duration
                    | Type::Timestamp
                    | Type::Opaque(_)
                    | Type::Object(_)
                    | Type::Of(Container::Optional | Container::Wrapper, _)
            ),
            _ => match (a.unwrapped(), b.unwrapped()) {
                (Type::Of(Container::Type, _), Type::Of(Container::Type, _)) => true,
                (Type::Of(own, a), Type::Of(other, b)) => own == other && self.all_fit(a, b, depth),
                (a, b) => a == b,
            },
        }
    }

    fn bind(&mut self, number: usize, ty: &Type, depth: usize) -> bool {
        let before = self.bound[number].clone();
        let general = match &before {
            _ if *ty == Type::Variable(number) => return true,
            Some(bound) if bound == ty => return true,
            Some(bound) if !self.fits(ty, bound, depth + 1) => return false,
            Some(bound) => more_general(ty, bound).clone(),
            None => ty.clone(),
        };
        if self.occurs(number, &general, depth) {
            return before.is_some();
        }
        self.changes.push((number, self.bound[number].replace(general)));
        true
    }

    fn occurs(&self, number: usize, within: &Type, depth: usize) -> bool {
        let inner = |ty: &Type| self.occurs(number, ty, depth + 1);
        match within {
            _ if !self.may_step(depth) => true,
            Type::Variable(other) => {
                *other == number || self.bound[*other].as_ref().is_some_and(inner)
            }
            Type::Of(_, parameters) => parameters.iter().any(inner),
            _ => false,
        }
    }
}

fn more_general<'t>(a: &'t Type, b: &'t Type) -> &'t Type {
    fn covers(a: &Type, b: &Type) -> bool {
        match (a.unwrapped(), b.unwrapped()) {
            (Type::Dyn | Type::Variable(_), _)
            | (Type::Of(Container::Type, _), Type::Of(Container::Type, _)) => true,
            (Type::Of(own, a), Type::Of(other, b)) => {
                own == other && a.iter().zip(b.iter()).all(|(a, b)| covers(a, b))
            }
            (a, b) => a == b,
        }
    }
    if covers(a, b) { a } else { b }
}
