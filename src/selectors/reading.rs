//! Turns what the reader's network says of each word into the selectors that a sentence may mean.
//! `tools/reader/train.py` trains that network to the same scheme.

use std::ops::Range;

use super::language::{COUNTS, Cue, Event, ORDERS, Selector, TESTS, Target, Test};
use crate::calibration::reading::*;
use crate::geometry::{Period, highest, log_sum_exp, sigmoid};

/// The first two roles. The others are the tests that quote.
const UNQUOTED: usize = 0;
const SUBJECT: usize = 1;
/// The subject of a sentence that has no word for a thing.
const UNNAMED: &str = "object";
/// Two targets part at the last of these between their subjects.
const JOINTS: [&str; 6] = [",", "and", "plus", "with", "as", "or"];
/// In the order of `ORDERS`.
const ORDINALS: [&str; 6] = ["first", "second", "third", "fourth", "fifth", "last"];
const PERIODS: [Period; 3] = [Period::Whole, Period::Start, Period::End];

#[derive(Clone, Debug)]
pub struct Reading {
    pub selector: Selector,
    pub probability: f32,
}

/// Alternatives, each with the logarithm of its probability.
type Beam<T> = Vec<(T, f32)>;

/// The best few ways to `join` one of `so_far` with one of its `options`.
fn grown<T, O, U>(so_far: &Beam<T>, options: impl Fn(&T) -> Beam<O>, join: impl Fn(&T, O) -> U) -> Beam<U> {
    let mut all = Vec::new();
    for (old, score) in so_far {
        all.extend(options(old).into_iter().map(|(option, more)| (join(old, option), score + more)));
    }
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    let least = all.first().map_or(0.0, |best| best.1 - REACH);
    all.into_iter().take(WIDTH).take_while(|(_, score)| *score >= least).collect()
}

fn with<T: Clone>(list: &[T], more: impl IntoIterator<Item = T>) -> Vec<T> {
    list.iter().cloned().chain(more).collect()
}

fn log_softmax(logits: &[f32]) -> Beam<usize> {
    let best = highest(logits.iter().copied());
    let total = best + log_sum_exp(logits.iter().map(|logit| logit - best));
    logits.iter().map(|logit| logit - total).enumerate().collect()
}

struct Scores<'a> {
    /// The first stands before the sentence.
    words: Vec<&'a str>,
    rows: Vec<&'a [f32]>,
    quoting: Vec<&'static Test>,
    plain: Vec<&'static Test>,
}

impl Scores<'_> {
    /// A word's logits for its role, each plain test, the count, negation, the order and the period.
    fn part(&self, word: usize, part: usize) -> &[f32] {
        let widths =
            [2 + self.quoting.len(), self.plain.len(), COUNTS.len(), 2, ORDERS.len() + 1, PERIODS.len()];
        &self.rows[word][widths[..part].iter().sum()..][..widths[part]]
    }

    fn roles(&self, transitions: &[f32]) -> Beam<Vec<usize>> {
        let (count, mut beam) = (self.part(0, 0).len(), vec![(vec![UNQUOTED], 0.0)]);
        for word in 1..self.words.len() {
            let next = |roles: &Vec<usize>| {
                let steps = &transitions[roles[word - 1] * count..];
                self.part(word, 0).iter().zip(steps).map(|(own, step)| own + step).enumerate().collect()
            };
            beam = grown(&beam, next, |roles, role| with(roles, [role]));
        }
        beam
    }

    fn text(&self, run: Range<usize>) -> String {
        Vec::from_iter(self.words[run].iter().copied().filter(|word| *word != ","))
            .join(" ")
            .replace(" 's", "'s")
    }

    /// `test` with each way to modify it, which is read from the words that it comes from, by their `shares`.
    fn cues(&self, test: Test, shares: &[(usize, f32)]) -> Beam<Option<Cue>> {
        let choice = |part: usize| {
            let logit =
                |class: usize| shares.iter().map(|&(word, share)| share * self.part(word, part)[class]).sum();
            log_softmax(&Vec::from_iter((0..self.part(0, part).len()).map(logit)))
        };
        let ordered =
            grown(&choice(3), |_| choice(4), |negated, order| (*negated == 1, order.checked_sub(1)));
        grown(
            &ordered,
            |_| choice(5),
            |&(negated, order), period| {
                Some(Cue {
                    test: test.clone(),
                    negated,
                    order: order.map(|at| ORDERS[at].1),
                    period: PERIODS[period],
                })
            },
        )
    }

    fn targets(&self, clause: Range<usize>, runs: &[(usize, Range<usize>)]) -> Beam<Target> {
        let (mut subject, mut slots) = ((UNNAMED.to_owned(), 0), Vec::new());
        for (role, run) in runs.iter().filter(|(role, run)| *role != UNQUOTED && clause.contains(&run.start))
        {
            match (*role, self.text(run.clone())) {
                (_, text) if text.is_empty() => {}
                (SUBJECT, text) => subject = (text, run.end - 1),
                (role, text) => {
                    let shares = Vec::from_iter(run.clone().map(|word| (word, 1.0 / run.len() as f32)));
                    slots.push((run.start, self.cues(self.quoting[role - 2].quoting(&text), &shares)));
                }
            }
        }
        for (at, test) in self.plain.iter().enumerate() {
            let logits = Vec::from_iter(clause.clone().map(|word| self.part(word, 1)[at]));
            let has = sigmoid(log_sum_exp(logits.iter().copied()));
            if has > (-REACH).exp() {
                let shares = Vec::from_iter(
                    log_softmax(&logits).into_iter().map(|(word, share)| (clause.start + word, share.exp())),
                );
                let source = shares.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(word, _)| *word);
                let cues = self
                    .cues((*test).clone(), &shares)
                    .into_iter()
                    .map(|(cue, score)| (cue, score + has.ln()));
                slots.push((source, cues.chain([(None, (1.0 - has).ln())]).collect()));
            }
        }
        slots.sort_by_key(|(word, _)| *word);
        let bare = |(count, score): (usize, f32)| {
            (Target { count: COUNTS[count].1, subject: subject.0.clone(), cues: Vec::new() }, score)
        };
        let counted: Beam<Target> = log_softmax(self.part(subject.1, 2)).into_iter().map(bare).collect();
        let mut targets = slots.into_iter().fold(counted, |beam, (_, cues)| {
            grown(
                &beam,
                |_| cues.clone(),
                |target, cue| Target {
                    cues: with(&target.cues, cue.filter(|cue| !target.cues.contains(cue))),
                    ..target.clone()
                },
            )
        });
        // With nothing else to order by, "the fourth tram" is the fourth to come.
        let is_quoted = |word: &usize| runs.iter().any(|(role, run)| *role != UNQUOTED && run.contains(word));
        let ordinal = |word: usize| {
            ORDINALS.iter().zip(ORDERS).find(|(one, two)| [**one, two.0].contains(&self.words[word]))
        };
        let order = (clause.start..subject.1)
            .filter(|word| !is_quoted(word))
            .find_map(ordinal)
            .map(|(_, order)| order.1);
        for (target, _) in targets.iter_mut().filter(|_| order.is_some()) {
            if !target.cues.iter().any(|cue| {
                cue.order.is_some() || cue.period != Period::Whole || matches!(cue.test, Test::Rank(_))
            }) {
                target.cues.retain(|cue| cue.test != Test::Event(Event::Enters));
                target.cues.push(Cue {
                    test: Test::Event(Event::Enters),
                    negated: false,
                    order,
                    period: Period::Whole,
                });
            }
        }
        targets
    }

    fn selectors(&self, roles: &[usize]) -> Beam<Selector> {
        let mut runs: Vec<(usize, Range<usize>)> = Vec::new();
        for run in roles.chunk_by(|a, b| a == b) {
            let start = runs.last().map_or(0, |(_, last)| last.end);
            runs.push((run[0], start..start + run.len()));
        }
        let subjects = Vec::from_iter(runs.iter().filter(|(role, _)| *role == SUBJECT).map(|(_, run)| run));
        let joint = |pair: &[&Range<usize>]| {
            let is_joint = |word: &usize| roles[*word] == UNQUOTED && JOINTS.contains(&self.words[*word]);
            (pair[0].end..pair[1].start).rfind(is_joint).unwrap_or(pair[0].end)
        };
        let edges = with(&[0], subjects.windows(2).map(joint).chain([roles.len()]));
        edges.windows(2).fold(vec![(Selector(Vec::new()), 0.0)], |beam, edge| {
            let targets = self.targets(edge[0]..edge[1], &runs);
            grown(&beam, |_| targets.clone(), |selector, target| Selector(with(&selector.0, [target])))
        })
    }
}

/// The likely readings of a sentence's `tokens`, likeliest first. `scores` has a row before theirs.
pub fn readings(tokens: &[String], scores: &[f32], transitions: &[f32]) -> Vec<Reading> {
    let (quoting, plain) = TESTS.iter().map(|(_, test)| test).partition(|test| test.quoted().is_some());
    let words = with(&[""], tokens.iter().map(String::as_str));
    let scores = Scores { rows: scores.chunks(scores.len() / words.len()).collect(), words, quoting, plain };
    let all = grown(&scores.roles(transitions), |roles| scores.selectors(roles), |_, selector| selector);
    let (shares, mut readings) =
        (log_softmax(&Vec::from_iter(all.iter().map(|(_, score)| *score))), Vec::<Reading>::new());
    for ((selector, _), (_, share)) in all.into_iter().zip(shares) {
        match readings.iter_mut().find(|known| known.selector == selector) {
            Some(known) => known.probability += share.exp(),
            None => readings.push(Reading { selector, probability: share.exp() }),
        }
    }
    readings.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    readings
}
