//! A weak stand-in for a tagger. Whisper learnt from subtitles, so it has an judgement on "(dog barking)".
//!
//! Its best guess is often wrong, but among the few things in view it mostly prefers the right one.

use super::Hearing;
use super::spectrum::RATE;
use super::whisper::{ENGLISH, MODEL, NO_TIMES, Past, START, TRANSCRIBE, VOCABULARY, Whisper};
use super::{Voice, mono};
use crate::Result;
use crate::calibration::guess::*;
use crate::geometry::highest;
use crate::geometry::log_sum_exp;
use crate::media::{Samples, Video};
use crate::progress::Unit;

/// The log-probability of each caption, were the subtitle to begin with a bracket.
fn likelihoods(whisper: &Whisper, samples: &[f32], captions: &[&str]) -> Result<Vec<f32>> {
    let opening = [&[START, ENGLISH, TRANSCRIBE, NO_TIMES], &whisper.tokens(" (")?[..]].concat();
    let texts = captions.iter().map(|caption| Ok([opening.clone(), whisper.tokens(caption)?].concat()));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let (heard, mut past, mut totals) = (whisper.hear(samples)?, Past::default(), vec![0.0; texts.len()]);
    for next in 1..texts.iter().map(Vec::len).max().unwrap_or(0) {
        let tokens: Vec<u32> = texts.iter().map(|text| text[next.min(text.len()) - 1]).collect();
        let logits = whisper.read(&heard, &mut past, &tokens)?.logits;
        for ((total, text), logits) in totals.iter_mut().zip(&texts).zip(logits.chunks(VOCABULARY)) {
            if let Some(&token) = text.get(next).filter(|_| next >= opening.len()) {
                *total += logits[token as usize] - log_sum_exp(logits.iter().copied());
            }
        }
    }
    Ok(totals)
}

impl Hearing {
    /// Gives the voices that have no name labels and makers by how much likelier each caption is than for silence.
    pub fn guess(&self, video: &Video, voices: &mut [Voice]) -> Result<()> {
        let lines = self.prompts.source("sound_captions.txt").lines().filter(|line| !line.starts_with('#'));
        let (labels, captions): (Vec<&str>, Vec<&str>) =
            lines.filter_map(|line| line.split_once(": ")).unzip();
        let identity = format!("{} {captions:?}", self.runtime.identity(MODEL)?);
        let ask = |samples: &[f32]| {
            self.cached_for(("sound-guesses", &identity), samples, || {
                likelihoods(&*self.whisper()?, samples, &captions)
            })
        };
        let mut unnamed: Vec<&mut Voice> = voices.iter_mut().filter(|voice| !voice.is_named).collect();
        unnamed.sort_by(|a, b| b.sound.level_db.total_cmp(&a.sound.level_db));
        unnamed.truncate(if captions.is_empty() { 0 } else { MOST_GUESSED });
        let (glossary, mut stage) = (
            self.glossary()?,
            self.runtime.progress.stage("guessing at sounds", Unit::Items, unnamed.len() as u64),
        );
        for Voice { sound, makers, .. } in unnamed {
            let Some(mut samples) = Samples::of(video, sound.from_s, RATE as u32) else { continue };
            let samples = samples.read(((sound.to_s - sound.from_s) * RATE as f64) as usize);
            let samples = mono(&samples, (1.0 + sound.side.unwrap_or(0.0)) / 2.0);
            let gains: Vec<f32> =
                ask(&samples)?.iter().zip(ask(&[])?).map(|(heard, silent)| heard - silent).collect();
            let best = highest(gains.iter().copied());
            let weight =
                |(label, gain): (&&str, f32)| ((*label).to_owned(), ((gain - best) / TEMPERATURE).exp());
            sound.labels = labels.iter().zip(gains).map(weight).collect();
            *makers = glossary.guessed_makers(&sound.labels);
            stage.advance(1)?;
        }
        Ok(())
    }
}
