//! Which candidate makes which sound: by its kind, its side of the picture, and its keeping time.

use std::collections::HashMap;

use super::crops::Crops;
use crate::Result;
use crate::audio::{Sound, SoundTimeline, Voice};
use crate::calibration::sound_sources::*;
use crate::context::{Context, Scope};
use crate::geometry::{Trajectory, highest, mean, median};
use crate::ids::CandidateId;
use crate::instances::Instances;
use crate::kinds::{Kind, MotionEnergy, Wanted};
use crate::query::{Cue, Heard, Target, Test, stem, words};

/// Whether `broad` takes in `narrow`: a noun's own embedding is the best picture of it.
fn covers(broad: &Kind, narrow: &Kind) -> bool {
    !narrow.is_scenery() && broad.log_odds(&narrow.embedding) > 0.0
}

/// The kind of a target's subject. Nothing looks like "the source" of a sound, but it is some object.
pub fn kind(context: &Context, target: &Target) -> Result<Kind> {
    let kind = context.kinds.kind(&target.subject)?;
    let is_anything = kind.is_anything();
    if is_anything && target.cues.iter().any(|cue| cue.test.is_heard()) {
        context.kinds.kind("object")
    } else {
        Ok(kind)
    }
}

/// Adds to `found` the makers of what is heard that are of a `kind`. Asked for any object, the search would
/// stop at the people and never reach their instruments.
pub fn gather(
    context: &Context,
    candidates: &mut Instances,
    scope: &Scope,
    kind: &Kind,
    found: &mut Vec<CandidateId>,
) -> Result<()> {
    let (Some(heard), Some(&window)) = (&scope.heard, scope.windows.get(scope.windows.len() / 2)) else {
        return Ok(());
    };
    let mut voices: Vec<&Voice> = heard.voices.iter().filter(|voice| voice.is_named).collect();
    voices.sort_by(|a, b| b.certainty.total_cmp(&a.certainty));
    let mut names: Vec<String> = voices.iter().map(|voice| voice.makers[0].0.clone()).collect();
    names.extend(context.hearing.sound_makers()?);
    let frames = &candidates.windows[window].frames;
    let frame = context.clip.embeddings(&[frames[frames.len() / 2]])?;
    let mut tried = vec![kind.name.clone()];
    for (at, name) in names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name)) {
        let maker = context.kinds.kind(name)?;
        let is_likely = at < voices.len() || maker.log_odds(&frame[0]) > GLIMPSED;
        if tried.len() <= MOST_KINDS && !tried.contains(&maker.name) && is_likely && covers(kind, &maker) {
            tried.push(maker.name.clone());
            let makers = context.kinds.gather(candidates, &scope.windows, &maker, Wanted::One)?;
            for crops in Crops::all(candidates, &makers, 1)? {
                let is_one = crops.likelihood(candidates, &maker) >= UNSEEN;
                found.extend((is_one && !found.contains(&crops.candidate)).then_some(crops.candidate));
            }
        }
    }
    Ok(())
}

/// How well each voice fits the words that a cue quotes; `None` where that cannot be told.
fn fits(context: &Context, test: &Test, voices: &[Voice]) -> Result<Vec<Option<f32>>> {
    let stems = |text: &str| words(text).iter().map(|word| stem(word).to_owned()).collect::<Vec<_>>();
    match test {
        Test::Sound(name) => context.hearing.fits(name, voices),
        Test::Says(phrase) => {
            let wanted = stems(phrase);
            let share = |voice: &Voice| {
                let said = stems(voice.said.as_deref().unwrap_or_default());
                mean(wanted.iter().map(|word| f32::from(said.contains(word)))).map(|share| share.powi(3))
            };
            Ok(voices.iter().map(share).collect())
        }
        _ => Ok(vec![None; voices.len()]),
    }
}

/// When the sounds that the selector needs are heard.
pub fn needed_times(context: &Context, scope: &Scope) -> Result<Vec<(f64, f64)>> {
    let (voices, mut times) = (scope.heard.as_ref().map_or(&[][..], |heard| &heard.voices), Vec::new());
    for cue in scope.selector.cues().filter(|cue| cue.needs_sound()) {
        let fitting = voices
            .iter()
            .zip(fits(context, &cue.test, voices)?)
            .filter(|(_, fit)| fit.is_none_or(|fit| fit > 0.5));
        times.extend(fitting.map(|(voice, _)| (voice.sound.from_s, voice.sound.to_s)));
    }
    Ok(times)
}

/// The log-odds that an object's place gives for a sound; `None` if it is out of sight meanwhile.
fn placed(path: &Trajectory, sound: &Sound) -> Option<f32> {
    let during = sound.from_s as f32 - path.interval_s()..sound.to_s as f32 + path.interval_s();
    let points = path.points.iter().filter(|point| during.contains(&point.time_s));
    let place = mean(points.map(|point| 2.0 * point.centre.0 / path.picture.width as f32 - 1.0))?;
    Some(SIDE * sound.side.unwrap_or(0.0) * place)
}

/// For each of the `seen`, every sound with its part in it; and those of the `cues` whose words went unchecked.
pub fn attribute(
    context: &Context,
    candidates: &Instances,
    heard: &SoundTimeline,
    seen: &[Crops],
    cues: &[Cue],
) -> Result<(Vec<Vec<Heard>>, Vec<String>)> {
    let voices = &heard.voices;
    let mut likelihoods = HashMap::new();
    for (name, _) in voices.iter().flat_map(|voice| &voice.makers) {
        if !likelihoods.contains_key(name) {
            let kind = context.kinds.kind(name)?;
            likelihoods
                .insert(name, Vec::from_iter(seen.iter().map(|seen| seen.likelihood(candidates, &kind))));
        }
    }
    let motion_energy = |seen: &Crops| MotionEnergy::of(candidates, seen.candidate);
    let energies = seen.iter().map(motion_energy).collect::<Result<Vec<_>>>()?;
    let quoted =
        cues.iter().filter(|cue| cue.test.is_heard()).filter_map(|cue| Some((cue, cue.test.quoted()?)));
    let quoted = quoted
        .map(|(cue, words)| Ok((cue, words, fits(context, &cue.test, voices)?)))
        .collect::<Result<Vec<_>>>()?;

    let mut sounds = vec![Vec::new(); seen.len()];
    for (position, Voice { sound, makers, is_named, certainty, .. }) in voices.iter().enumerate() {
        let least = if *is_named { 0.0 } else { ANYTHING * median(makers.iter().map(|(_, weight)| *weight)) };
        // A stand-in, such as a drum's player, counts only as far as what it stands for was not found.
        let (mut unfound, mut makers) = (1.0, makers.clone());
        for (name, weight) in makers.iter_mut().filter(|_| *is_named) {
            *weight *= unfound;
            unfound *= (1.0 - highest(likelihoods[&*name].iter().copied()).max(0.0)).powi(2);
        }
        let weight = |at: usize| {
            let of_the_kind =
                highest(makers.iter().map(|(name, weight)| weight * likelihoods[name][at])).max(least);
            let path = &candidates[seen[at].candidate].path;
            let (place, timing) = (placed(path, sound), energies[at].keeps_time(sound));
            // Movement only chooses among objects. The wrong kind or side speaks for a source out of sight.
            let is_kind = if *is_named { of_the_kind / (of_the_kind + UNSEEN) } else { 1.0 };
            let visible = is_kind * place.unwrap_or(0.0).min(0.0).exp();
            (visible, of_the_kind * (place.unwrap_or(HIDDEN) + timing + path.prominence()).exp())
        };
        let weights: Vec<(f32, f32)> = (0..seen.len()).map(weight).collect();
        let best = highest(weights.iter().map(|weight| weight.1)).max(1e-20);
        for (own, (visible, weight)) in sounds.iter_mut().zip(weights) {
            let lead = weight / best;
            let fit = |(_, words, fits): &(&Cue, &str, Vec<Option<f32>>)| {
                Some(((*words).to_owned(), fits[position]?))
            };
            own.push(Heard {
                from_s: sound.from_s as f32,
                to_s: sound.to_s as f32,
                level_db: sound.level_db,
                onset_rate: sound.onset_rate,
                pitch_hz: sound.pitch_hz,
                side: sound.side,
                share: certainty * visible * lead,
                lead,
                fits: quoted.iter().filter_map(fit).collect(),
            });
        }
    }
    let is_known = |(voice, fit): (&Voice, &Option<f32>)| voice.is_named && fit.is_some();
    let is_unchecked = |(cue, _, fits): &&(&Cue, &str, Vec<Option<f32>>)| {
        matches!(cue.test, Test::Sound(_)) && !voices.is_empty() && !voices.iter().zip(fits).any(is_known)
    };
    Ok((sounds, quoted.iter().filter(is_unchecked).map(|(cue, ..)| cue.to_string()).collect()))
}

/// Whether the lack of a `target`'s sound is a finding. Words are Whisper's to hear, whatever the tagger.
pub fn can_miss(heard: &SoundTimeline, target: &Target) -> bool {
    let mut needed = target.cues.iter().filter(|cue| cue.needs_sound());
    let needs_only_words = needed.all(|cue| matches!(cue.test, Test::Says(_)));
    heard.track.can_deny() || (needs_only_words && !heard.track.has_gaps)
}
