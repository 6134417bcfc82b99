//! Runs the model that `tools/fit/judge.py` trains. It gives each candidate a probability, and "none" too.

use serde::Serialize;

use super::inputs::{Contest, inputs};
use crate::Result;
use crate::runtime::{Fitted, Lazy, Network, Runtime};

/// The names of the terms that come before the cues', as `prompts/reasons.txt` and the page know them.
const TERMS: [&str; 4] = ["kind", "the sentence as a whole", "place", "prominence"];
/// With no candidate at all the model has nothing to judge, and an object may have been missed.
const WITHOUT_CANDIDATES: f32 = 0.75;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    /// The candidate's position in the list given.
    #[serde(skip)]
    pub position: usize,
    pub picked: bool,
    /// That it is meant, if any of them is.
    pub probability: f32,
    /// The sum of its `terms`, which decides.
    pub total: f32,
    pub terms: Vec<(String, f32)>,
    /// The term that cost it most against the last pick.
    #[serde(skip)]
    pub lost_on: Option<String>,
}

#[derive(Default)]
pub struct Choice {
    /// The picks, and then the nearest misses.
    pub standings: Vec<Standing>,
    /// The probability that anything fits.
    pub presence: f32,
    /// What each term adds to the log-odds that nothing does.
    pub doubts: Vec<(String, f32)>,
    /// The probability that the picks are right, and that "absent" would be.
    pub if_found: f32,
    pub if_absent: f32,
    /// The cues that nothing could check.
    pub unchecked: Vec<String>,
}

pub struct Scorer {
    runtime: Runtime,
    pub fitted: Fitted,
    network: Lazy<Network>,
}

impl Scorer {
    pub fn new(runtime: &Runtime) -> Result<Self> {
        let fitted = Fitted::open("judge.onnx", include_bytes!("../../../models/judge.onnx"))?;
        Ok(Self { runtime: runtime.clone(), fitted, network: Lazy::default() })
    }

    pub fn choose(&self, contest: &Contest) -> Result<Choice> {
        let count = contest.facts.len();
        if count == 0 {
            return Ok(Choice { if_absent: WITHOUT_CANDIDATES, ..Choice::default() });
        }
        let (mut cues, mut unchecked) = (Vec::new(), Vec::new());
        for cue in &contest.target.cues {
            match cue.measure(contest.facts, contest.landmarks) {
                Some(measured) => cues.push((cue, measured)),
                None => unchecked.push(cue.to_string()),
            }
        }
        let inputs = inputs(contest, &cues);
        tracing::trace!(target: "referent::features", "{}", serde_json::json!({ "inputs": inputs }));
        let network = self.network.get(|| self.runtime.load_fitted("judge", &self.fitted.bytes))?;
        let call = inputs
            .iter()
            .fold(network.call(), |call, input| call.shaped(input.name, &input.shape, &input.values));
        let mut outputs = call.run()?;
        let (terms, probabilities, picked) =
            (outputs.take("terms")?, outputs.take("probabilities")?, outputs.take("picked")?);

        let names = Vec::from_iter(
            TERMS.map(String::from).into_iter().chain(cues.iter().map(|(cue, _)| cue.to_string())),
        );
        let standing = |position: usize| {
            let terms =
                Vec::from_iter(names.iter().cloned().zip(terms.chunks(count).map(|term| term[position])));
            let (total, probability) = (terms.iter().map(|(_, term)| term).sum(), probabilities[position]);
            Standing { position, picked: picked[position] > 0.5, probability, total, terms, lost_on: None }
        };
        let mut standings = Vec::from_iter((0..count).map(standing));
        standings.sort_by(|a, b| b.picked.cmp(&a.picked).then(b.total.total_cmp(&a.total)));
        let picks = standings.iter().filter(|one| one.picked).count();
        let last_pick = standings[picks.max(1) - 1].terms.clone();
        for one in &mut standings[picks..] {
            let costs =
                one.terms.iter().zip(&last_pick).map(|((name, own), (_, theirs))| (name, theirs - own));
            one.lost_on = costs.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name.clone());
        }
        let [presence, if_found, if_absent] = outputs.take("chances")?.as_chunks().0[0];
        let doubts = names.into_iter().zip(outputs.take("doubts")?.iter().copied()).collect();
        Ok(Choice { standings, presence, doubts, if_found, if_absent, unchecked })
    }
}
