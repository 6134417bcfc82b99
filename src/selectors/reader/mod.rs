//! The selectors that a sentence could mean, weighed by what worked examples teach about its words.
//!
//! A few linear models, trained on the examples in a fraction of a second, each answer one question: which
//! words are quoted, how many are wanted, which tests the other words stand for, and how each is modified.

mod clause;
mod linear;
mod roles;

use std::collections::HashSet;

use super::language::{COUNTS, Count, Cue, ORDERS, Selector, TESTS, Target, Test};
use crate::geometry::Period;
use clause::{Clause, clauses};
use linear::{Beam, Lesson, Linear};
use roles::{Role, Tagger};

const WIDTH: usize = 48;
/// Each test is rare, which makes the models too ready to leave it out.
const TEST_BONUS: f32 = 1.0;
const PERIODS: [Period; 3] = [Period::Whole, Period::Start, Period::End];
/// Room for the classes of the widest modifier: no order, or one of [`ORDERS`].
const MODIFIER_CLASSES: usize = ORDERS.len() + 1;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Reader {
    tagger: Tagger,
    counts: Linear,
    /// For each of [`TESTS`], whether a clause has it.
    tests: Linear,
    relations: Linear,
    /// Negation, order and period.
    modifiers: Linear,
    /// The same for a clause as a whole, which notices "second" however far it stands from its cue.
    overall: Linear,
}

fn position(test: &Test) -> usize {
    TESTS.iter().position(|(keyword, _)| *keyword == test.keyword()).unwrap_or(0)
}

/// The piece of a clause that a test comes from: its quotation, or the word that speaks for it most.
fn source(tests: &Linear, clause: &Clause, test: &Test) -> usize {
    let support = |at: usize| match test.quoted() {
        Some(quoted) => f32::from(clause.0[at].role == Role::of(test) && clause.0[at].words.contains(quoted)),
        None => tests.support(&clause.local(at), 2 * position(test) + 1),
    };
    (0..clause.0.len()).max_by(|&a, &b| support(a).total_cmp(&support(b))).unwrap_or(0)
}

/// The classes of the first negation, order and period among `cues`; 0 is none.
fn modifications(cues: &[Cue]) -> Vec<usize> {
    let order = |cue: &Cue| {
        ORDERS.iter().position(|(_, order)| Some(*order) == cue.order).map_or(0, |listed| listed + 1)
    };
    let first = |class: &dyn Fn(&Cue) -> usize| cues.iter().map(class).find(|&class| class > 0).unwrap_or(0);
    vec![first(&|cue| usize::from(cue.negated)), first(&order), first(&|cue| cue.period as usize)]
}

fn logarithms(probabilities: &[f32]) -> impl Iterator<Item = (usize, f32)> + '_ {
    probabilities.iter().map(|probability| (probability + 1e-9).ln()).enumerate()
}

impl Reader {
    /// Learns from sentences, as words, with their selectors. `nouns` are more words that name things.
    pub fn train(examples: &[(&[String], &Selector)], nouns: HashSet<String>) -> Self {
        let (mut tagged, mut targets) = (Vec::new(), Vec::new());
        for &(sentence, selector) in examples {
            let Some(roles) = roles::assigned(sentence, selector) else { continue };
            targets.extend(clauses(sentence, &roles).into_iter().zip(&selector.0));
            tagged.push((sentence, roles));
        }
        let each = |lesson: &dyn Fn(&Clause, &Target) -> Option<Lesson>| {
            targets.iter().filter_map(|(clause, target)| lesson(clause, target)).collect::<Vec<_>>()
        };
        let counted = each(&|clause, target| {
            Some((clause.number(), vec![COUNTS.iter().position(|(_, count)| *count == target.count)?]))
        });
        let has = |target: &Target, test: &Test| usize::from(target.cues.iter().any(|cue| cue.test == *test));
        let tests = Linear::train(
            TESTS.len(),
            2,
            &each(&|clause, target| {
                Some((clause.global(), TESTS.iter().map(|(_, test)| has(target, test)).collect()))
            }),
        );

        let (mut related, mut modified) = (Vec::new(), Vec::new());
        for (clause, cue) in
            targets.iter().flat_map(|(clause, target)| target.cues.iter().map(move |cue| (clause, cue)))
        {
            let (at, role) = (source(&tests, clause, &cue.test), Role::of(&cue.test));
            if role == Role::Thing {
                related.push((clause.around(at, (role, "")), vec![position(&cue.test)]));
            }
            modified.push((
                clause.around(at, (role, cue.test.keyword())),
                modifications(std::slice::from_ref(cue)),
            ));
        }
        Self {
            tagger: Tagger::train(&tagged, nouns),
            counts: Linear::train(1, COUNTS.len(), &counted),
            relations: Linear::train(1, TESTS.len(), &related),
            modifiers: Linear::train(3, MODIFIER_CLASSES, &modified),
            overall: Linear::train(
                3,
                MODIFIER_CLASSES,
                &each(&|clause, target| Some((clause.global(), modifications(&target.cues)))),
            ),
            tests,
        }
    }

    /// The likely readings of a sentence, likeliest first, each with the logarithm of its probability.
    pub fn readings(&self, sentence: &[String]) -> Vec<(Selector, f32)> {
        let readings = self.tagger.tag(sentence).grow(WIDTH, |roles| {
            let add = |beam: Beam<Selector>, clause: &Clause| {
                let targets = self.targets(clause).0;
                beam.grow(WIDTH, |so_far| {
                    targets
                        .iter()
                        .map(|(target, score)| {
                            (Selector([&so_far.0[..], std::slice::from_ref(target)].concat()), *score)
                        })
                        .collect::<Vec<_>>()
                })
            };
            clauses(sentence, roles).iter().fold(Beam::of(Selector(Vec::new())), add).0
        });
        readings.0
    }

    fn targets(&self, clause: &Clause) -> Beam<Target> {
        let has = self.tests.probabilities(&clause.global());
        // Each slot is a place in the clause with the tests that may fill it; `None` leaves it empty.
        let mut slots: Vec<(usize, Vec<_>)> = Vec::new();
        for ((_, test), has) in TESTS
            .iter()
            .zip(has.chunks(2))
            .filter(|((_, test), has)| test.quoted().is_none() && has[1] > 0.001)
        {
            slots.push((
                source(&self.tests, clause, test),
                logarithms(has)
                    .map(|(has, score)| ((has == 1).then(|| test.clone()), score + has as f32 * TEST_BONUS))
                    .collect(),
            ));
        }
        for (at, piece) in clause
            .0
            .iter()
            .enumerate()
            .filter(|(_, piece)| ![Role::Unquoted, Role::Subject].contains(&piece.role))
        {
            let relations = self.relations.probabilities(&clause.around(at, (piece.role, "")));
            let fitting = logarithms(&relations).filter(|(test, _)| Role::of(&TESTS[*test].1) == piece.role);
            let filled = |(test, score): (usize, f32)| {
                (
                    Some(TESTS[test].1.quoting(&piece.words)),
                    if piece.role == Role::Thing { score } else { 0.0 },
                )
            };
            slots.push((at, fitting.map(filled).collect()));
        }
        slots.sort_by_key(|(at, _)| *at);

        let (subject, counts) =
            (&clause.0[clause.subject()].words, self.counts.probabilities(&clause.number()));
        let bare = |count: Count| Target { count, subject: subject.clone(), cues: Vec::new() };
        let mut beam = Beam::of(())
            .grow(WIDTH, |()| logarithms(&counts).map(|(count, score)| (bare(COUNTS[count].1), score)));
        for (at, tests) in slots {
            let cues = Beam(tests)
                .grow(WIDTH, |test| {
                    test.as_ref().map_or(vec![(None, 0.0)], |test| self.cues(clause, at, test))
                })
                .0;
            let with = |target: &Target, cue: &Option<Cue>| Target {
                cues: [&target.cues[..], cue.as_slice()].concat(),
                ..target.clone()
            };
            beam = beam.grow(WIDTH, |target| {
                cues.iter().map(|(cue, score)| (with(target, cue), *score)).collect::<Vec<_>>()
            });
        }
        let overall = self.overall.probabilities(&clause.global());
        let agreement = |target: &Target| {
            modifications(&target.cues)
                .iter()
                .zip(overall.chunks(MODIFIER_CLASSES))
                .map(|(&class, odds)| (odds[class] + 1e-4).ln())
                .sum::<f32>()
        };
        beam.grow(WIDTH, |target| [(target.clone(), agreement(target))])
    }

    fn cues(&self, clause: &Clause, at: usize, test: &Test) -> Vec<(Option<Cue>, f32)> {
        let all = self.modifiers.probabilities(&clause.around(at, (Role::of(test), test.keyword())));
        let choice = |which: usize, classes: usize| logarithms(&all[which * MODIFIER_CLASSES..][..classes]);
        let mut cues = Vec::new();
        for ((negated, a), (order, b)) in
            choice(0, 2).flat_map(|negated| choice(1, MODIFIER_CLASSES).map(move |order| (negated, order)))
        {
            let order = order.checked_sub(1).map(|listed| ORDERS[listed].1);
            let cue = |period: usize| Cue {
                test: test.clone(),
                negated: negated == 1,
                order,
                period: PERIODS[period],
            };
            cues.extend(choice(2, PERIODS.len()).map(|(period, c)| (Some(cue(period)), a + b + c)));
        }
        cues
    }
}
