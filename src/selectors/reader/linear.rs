//! Softmax regression over named features, small enough to train at start-up.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

const EPOCHS: usize = 10;
const RATE: f32 = 0.5;
/// The share of features hidden in each step, so that no single word has to be known.
const DROPOUT: f32 = 0.25;

pub type Feature = u64;

pub fn feature(parts: impl Hash) -> Feature {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// Several choices made from the same features, each among the same number of classes.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Linear {
    rows: HashMap<Feature, usize>,
    weights: Vec<f32>,
    classes: usize,
    width: usize,
}

/// Features, and the right class of each choice.
pub type Lesson = (Vec<Feature>, Vec<usize>);

impl Linear {
    pub fn train(choices: usize, classes: usize, lessons: &[Lesson]) -> Self {
        let (mut rows, mut seen, width) = (HashMap::new(), HashMap::new(), choices * classes);
        for feature in lessons.iter().flat_map(|(features, _)| features) {
            let (times, next) = (seen.entry(*feature).or_insert(0), rows.len());
            *times += 1;
            // A feature seen once could only be used to learn its one lesson by heart.
            if *times == 2 {
                rows.insert(*feature, next);
            }
        }
        let known =
            |features: &[Feature]| features.iter().filter_map(|feature| rows.get(feature).copied()).collect();
        let mut lessons: Vec<(Vec<usize>, &[usize])> =
            lessons.iter().map(|(features, right)| (known(features), &right[..])).collect();
        let mut model = Self { weights: vec![0.0; rows.len() * width], rows, classes, width };
        let (mut history, mut random) = (vec![0.5_f32; model.weights.len()], fastrand::Rng::with_seed(1));
        for _ in 0..EPOCHS {
            random.shuffle(&mut lessons);
            for (rows, right) in &lessons {
                let kept: Vec<usize> = rows.iter().copied().filter(|_| random.f32() >= DROPOUT).collect();
                let mut errors = model.predict(kept.iter().copied());
                right.iter().enumerate().for_each(|(choice, class)| errors[choice * classes + class] -= 1.0);
                for row in kept {
                    let (weights, history) =
                        (&mut model.weights[row * width..][..width], &mut history[row * width..][..width]);
                    for ((weight, history), error) in weights.iter_mut().zip(history).zip(&errors) {
                        *history += error * error;
                        *weight -= RATE * error / history.sqrt();
                    }
                }
            }
        }
        model.weights.iter_mut().for_each(|weight| *weight *= 1.0 - DROPOUT);
        model
    }

    fn predict(&self, rows: impl Iterator<Item = usize>) -> Vec<f32> {
        let mut scores = vec![0.0_f32; self.width];
        for row in rows {
            scores
                .iter_mut()
                .zip(&self.weights[row * self.width..])
                .for_each(|(score, weight)| *score += weight);
        }
        for choice in scores.chunks_mut(self.classes) {
            let most = choice.iter().copied().fold(f32::MIN, f32::max);
            choice.iter_mut().for_each(|score| *score = (*score - most).exp());
            let sum: f32 = choice.iter().sum();
            choice.iter_mut().for_each(|score| *score /= sum);
        }
        scores
    }

    /// The probability of each class of each choice.
    pub fn probabilities(&self, features: &[Feature]) -> Vec<f32> {
        self.predict(features.iter().filter_map(|feature| self.rows.get(feature).copied()))
    }

    /// How much `features` speak for one entry of [`Linear::probabilities`].
    pub fn support(&self, features: &[Feature], entry: usize) -> f32 {
        features
            .iter()
            .filter_map(|feature| Some(self.weights[self.rows.get(feature)? * self.width + entry]))
            .sum()
    }
}

/// The best few partial answers, each with the logarithm of its probability.
pub struct Beam<T>(pub Vec<(T, f32)>);

impl<T> Beam<T> {
    /// Answers this far behind the best are dropped.
    const REACH: f32 = 6.0;

    pub fn of(start: T) -> Self {
        Self(vec![(start, 0.0)])
    }

    /// Replaces each answer by its continuations, given with their own log probabilities.
    pub fn grow<U, I: IntoIterator<Item = (U, f32)>>(
        &self,
        width: usize,
        mut next: impl FnMut(&T) -> I,
    ) -> Beam<U> {
        let continued = |(answer, so_far): &(T, f32)| {
            next(answer).into_iter().map(|(answer, more)| (answer, so_far + more)).collect::<Vec<_>>()
        };
        let mut all: Vec<(U, f32)> = self.0.iter().flat_map(continued).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = all.first().map_or(0.0, |best| best.1 - Self::REACH);
        Beam(all.into_iter().take(width).take_while(|(_, score)| *score >= least).collect())
    }
}
