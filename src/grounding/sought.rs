//! What frames are compared with, to tell whether they show what some words describe.

use super::Context;
use crate::Result;
use crate::calibration::sought::*;
use crate::geometry::{Change, highest, log_sum_exp};
use crate::selectors::{Statement, Verb};
use crate::vision::Embedding;

const DARK: &str = "dark";
const PLACES: [&str; 7] = ["at", "in", "by", "near", "beside", "behind", "through"];

pub(super) struct Sought {
    pub described: Embedding,
    /// For an action: the same subject, doing nothing special.
    idle: Vec<Embedding>,
    /// Its log-odds where it matches just as well as those.
    prior: f32,
    /// For a change of state: the thing before, and after.
    pub states: Option<[Embedding; 2]>,
    /// 1 if that makes the picture brighter, and -1 if darker. SigLIP hardly notices light.
    pub brightens: f32,
}

impl Sought {
    pub fn thing(context: &Context, name: &str) -> Result<Self> {
        Ok(Self {
            described: context.kinds.describe(name)?,
            idle: Vec::new(),
            prior: 0.0,
            states: None,
            brightens: 0.0,
        })
    }

    pub fn of(context: &Context, name: &str, said: &Statement) -> Result<Self> {
        let (kinds, verbs) = (&context.kinds, &context.kinds.verbs);
        let kind = kinds.kind(said.thing.as_ref().map_or("person", |thing| &thing.0[0].subject))?;
        let looks = |target| context.description(&kind.name, target);
        let subject = said.thing.as_ref().map_or(kind.name.clone(), |thing| looks(&thing.0[0]));
        let (mut text, mut idle, mut states) = (name.to_owned(), Vec::new(), None);
        match &said.verb {
            None => {}
            Some(Verb::Own(Change::Shown)) if said.thing.is_some() => text.clone_from(&said.subject),
            Some(Verb::Switch([before, after])) if said.thing.is_some() && !kind.is_anything() => {
                let [before, after] =
                    [before, after].map(|state| kinds.describe(&format!("{state} {subject}")));
                (text, states) = (subject, Some([before?, after?]));
            }
            Some(verb) => {
                let (first, rest) = said.action.split_at(said.action.find(' ').unwrap_or(said.action.len()));
                // As a caption would put it. "She" and "the second one" show nothing.
                if matches!(verb, Verb::Other | Verb::Own(_)) && said.thing.is_some() {
                    text = format!("{subject} {}{rest}", verbs.participle(first));
                }
                // A place must not count for the action, so the rivals are there too.
                let place =
                    if PLACES.iter().any(|word| rest.starts_with(&format!(" {word} "))) { rest } else { "" };
                let poses = verbs.idle.iter().filter(|pose| kind.is_person() && !verbs.is_form(first, pose));
                idle = poses.map(|pose| format!("{subject} {}{place}", verbs.participle(pose))).collect();
                if !kind.is_person() || idle.len() == verbs.idle.len() {
                    idle.push(format!("{subject}{place}"));
                }
            }
        }
        let brightens = match &said.verb {
            Some(Verb::Switch([before, after])) => {
                f32::from(before.contains(DARK)) - f32::from(after.contains(DARK))
            }
            _ => 0.0,
        };
        let idle = idle.iter().map(|text| kinds.describe(text)).collect::<Result<_>>()?;
        let prior = if kind.is_person() { PERSON_PRIOR } else { THING_PRIOR };
        Ok(Self { described: kinds.describe(&text)?, idle, prior, states, brightens })
    }

    /// How far what single frames say of it can be relied on.
    pub fn trust(&self) -> f32 {
        match (self.idle.is_empty(), &self.states) {
            (_, Some(_)) => SWITCH_RELIANCE,
            (true, _) => THING_RELIANCE,
            (false, _) => ACTION_RELIANCE,
        }
    }

    /// A `strength` for the whole description, held down where the subject's being there explains it.
    pub fn tempered(&self, picture: &Embedding, strength: f32) -> f32 {
        if self.idle.is_empty() {
            return strength;
        }
        let lead = picture.logit(&self.described) - highest(self.idle.iter().map(|idle| picture.logit(idle)));
        // Once the subject is plainly there, only the lead tells the moment of the action from those around it.
        -log_sum_exp([-strength - strength.max(0.0), -(ACTION_TRUST * lead + self.prior)])
    }

    /// How much more a picture shows the state after than the state before.
    pub fn state(&self, picture: &Embedding) -> f32 {
        self.states.as_ref().map_or(0.0, |[before, after]| picture.logit(after) - picture.logit(before))
    }
}
