//! Speech as text. Each word's time is where the decoder's attention rested as it wrote the word.

use serde::{Deserialize, Serialize};

use super::spectrum::BLOCK;
use super::spectrum::{RATE, STEPS, Spectrum};
use super::whisper::{END, LANGUAGES, NO_SPEECH, NO_TIMES, PLACES, Past, START, TRANSCRIBE, Whisper};
use crate::Result;
use crate::calibration::speech::*;
use crate::geometry::log_sum_exp;
use crate::progress::Progress;

const MOST_TOKENS: usize = 224;

/// A sentence, or what was said between two pauses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Utterance {
    pub from_s: f64,
    pub to_s: f64,
    pub text: String,
}

/// The text of a token, or of the few that make one character, and its time in the block.
pub type Token = (String, f64);

fn best(logits: &[f32], among: impl Iterator<Item = u32>) -> u32 {
    among.max_by(|&a, &b| logits[a as usize].total_cmp(&logits[b as usize])).unwrap_or(END)
}

/// The length of a phrase that `tokens` end by saying four times, as Whisper does when it is stuck.
fn echo(tokens: &[u32]) -> Option<usize> {
    (1..=tokens.len() / 4).find(|&length| {
        let last = &tokens[tokens.len() - length..];
        tokens.rchunks(length).take(4.max(12 / length)).filter(|phrase| *phrase == last).count()
            == 4.max(12 / length)
    })
}

/// A place for each token, never going back, such that they hold the most attention in all.
fn places(focus: &[Vec<f32>]) -> Vec<usize> {
    let mut totals: Vec<Vec<f32>> = Vec::new();
    for row in focus {
        let mut so_far = 0.0_f32;
        let total = |(place, weight): (usize, &f32)| {
            so_far = so_far.max(totals.last().map_or(0.0, |before| before[place]));
            so_far + weight
        };
        totals.push(row.iter().enumerate().map(total).collect());
    }
    let mut latest = focus.first().map_or(0, Vec::len).saturating_sub(1) as u32;
    let back = totals.iter().rev().map(|row| {
        latest = best(row, 0..=latest);
        latest as usize
    });
    back.collect::<Vec<_>>().into_iter().rev().collect()
}

/// What is said in up to 30 s of samples, in the language that it is said in.
pub fn transcribe(whisper: &Whisper, samples: &[f32], progress: &Progress) -> Result<Vec<Token>> {
    let (heard, mut past) = (whisper.hear(samples)?, Past::default());
    let first = whisper.read(&heard, &mut past, &[START])?.logits;
    if (first[NO_SPEECH as usize] - log_sum_exp(first.iter().copied())).exp() > SILENT {
        return Ok(Vec::new());
    }
    for token in [best(&first, LANGUAGES), TRANSCRIBE] {
        whisper.read(&heard, &mut past, &[token])?;
    }
    let (mut tokens, mut focus, mut log_odds) = (Vec::new(), Vec::new(), Vec::new());
    while tokens.len() < MOST_TOKENS {
        progress.check()?;
        let step = whisper.read(&heard, &mut past, &[tokens.last().copied().unwrap_or(NO_TIMES)])?;
        let mut logits = step.logits[..=END as usize].to_vec();
        whisper
            .unspoken
            .iter()
            .filter(|&&token| token < END)
            .for_each(|&token| logits[token as usize] = f32::MIN);
        let token = best(&logits, 0..=END);
        // Against all tokens: where it would rather write "(music)", its words are doubtful.
        log_odds.push(logits[token as usize] - log_sum_exp(step.logits.iter().copied()));
        if token == END {
            break;
        }
        tokens.push(token);
        focus.push(step.focus[..(samples.len() * PLACES).div_ceil(BLOCK)].to_vec());
        if let Some(length) = echo(&tokens) {
            let kept = tokens.len() - length * (4.max(12 / length) - 1);
            tokens.truncate(kept);
            log_odds.truncate(kept);
            break;
        }
    }
    if crate::geometry::mean(log_odds.into_iter()) < Some(DOUBTFUL) {
        return Ok(Vec::new());
    }
    let (mut said, mut start) = (Vec::new(), 0);
    for (at, place) in places(&focus[..tokens.len()]).into_iter().enumerate() {
        let text = whisper.text(&tokens[start..=at])?;
        if !text.ends_with(char::REPLACEMENT_CHARACTER) {
            said.push((text, (place * BLOCK / PLACES) as f64 / RATE as f64));
            start = at + 1;
        }
    }
    Ok(said)
}

/// Groups a block's tokens, and moves each edge to where the sound itself starts or stops.
pub fn utterances(tokens: &[Token], spectrum: &Spectrum, start_s: f64) -> Vec<Utterance> {
    let mut said: Vec<Utterance> = Vec::new();
    for (text, time_s) in tokens {
        let (is_word, time_s) = (text.contains(char::is_alphanumeric), *time_s);
        let may_part = is_word && (text.starts_with(' ') || !text.is_ascii());
        let has_ended =
            |last: &Utterance| time_s - last.to_s > PAUSE_S || last.text.ends_with(['.', '?', '!', '。']);
        match said.last_mut().filter(|last| !(may_part && has_ended(last))) {
            Some(last) => {
                last.text += text;
                last.to_s = if is_word { time_s } else { last.to_s };
            }
            None if is_word => {
                said.push(Utterance { from_s: time_s, to_s: time_s, text: text.trim_start().into() })
            }
            None => {}
        }
    }
    let (bursts, seconds) =
        (spectrum.bursts(0..spectrum.0.len(), spectrum.floor_db()), |step| step as f64 / STEPS as f64);
    let mut earliest_s = 0.0_f64;
    for utterance in &mut said {
        let (from_s, to_s) = (utterance.from_s, utterance.to_s);
        let starts = bursts.iter().map(|burst| seconds(burst.start));
        let start = starts.rev().find(|start| (from_s - REACH_S..from_s + 0.1).contains(start));
        let end = bursts
            .iter()
            .map(|burst| seconds(burst.end))
            .find(|end| (to_s - 0.1..to_s + REACH_S).contains(end));
        let from_s = start.unwrap_or(from_s - MARGIN_S).max(earliest_s);
        earliest_s = end.unwrap_or(to_s + MARGIN_S).min(seconds(spectrum.0.len())).max(from_s);
        (utterance.from_s, utterance.to_s) = (start_s + from_s, start_s + earliest_s);
    }
    said
}
