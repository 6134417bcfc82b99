//! From sounds to their makers: one stretch of sound may hold a dog, a guitar and someone's words.

use super::Hearing;
use super::glossary::{Maker, weighed};
use super::{Sound, Soundtrack, Utterance};
use crate::Result;
use crate::calibration::voices::*;
use crate::geometry::{highest, sigmoid};
use crate::media::Video;

/// What one maker adds to a sound.
#[derive(Clone, Debug)]
pub struct Voice {
    /// With only this maker's labels.
    pub sound: Sound,
    /// Nouns for what may have made it, each with a weight up to 1.
    pub makers: Vec<(String, f32)>,
    /// The first of them is known from a tagger or from speech; otherwise all are guesses.
    pub is_named: bool,
    /// From 0 to 1: how surely it is there.
    pub certainty: f32,
    pub said: Option<String>,
}

/// All that was heard between two times.
#[derive(Default)]
pub struct SoundTimeline {
    pub track: Soundtrack,
    pub speech: Vec<Utterance>,
    pub voices: Vec<Voice>,
}

fn overlap_s(sound: &Sound, said: &Utterance) -> f64 {
    (sound.to_s.min(said.to_s) - sound.from_s.max(said.from_s)).max(0.0)
}

/// Whether `sound` is merely how `other` sets in or dies away: brief, from its side, and with no pause between.
fn is_fringe_of(sound: &Sound, other: &Sound) -> bool {
    let pause_s = (sound.from_s - other.to_s).abs().min((other.from_s - sound.to_s).abs());
    let is_beside = sound.side.zip(other.side).is_none_or(|(own, theirs)| (own - theirs).abs() < 0.5);
    sound.to_s - sound.from_s < FRINGE_S && pause_s < 0.05 && is_beside
}

/// The part of a sound that an utterance takes up.
fn spoken(sound: &Sound, said: &Utterance, makers: Vec<(String, f32)>, label: &str) -> Voice {
    let Utterance { from_s, to_s, .. } = *said;
    let onsets_s = sound.onsets_s.iter().copied().filter(|onset| (from_s..to_s).contains(onset)).collect();
    let labels = [&[(label.to_owned(), 1.0)], &sound.labels[..]].concat();
    let sound = Sound { from_s, to_s, bursts: vec![(from_s, to_s)], onsets_s, labels, ..sound.clone() };
    Voice { sound, makers, is_named: true, certainty: 1.0, said: Some(said.text.clone()) }
}

impl Hearing {
    /// Listens, transcribes unless the tagger rules out speech and no `words` are wanted, and names the makers.
    pub fn timeline(&self, video: &Video, (from_s, to_s): (f64, f64), words: bool) -> Result<SoundTimeline> {
        let (track, glossary) = (self.listen(video, from_s, to_s)?, self.glossary()?);
        let (speaker, speech_label) = glossary.speech();
        let is_speech = |(label, score): &(String, f32)| {
            *score >= LEAST_SCORE && label.eq_ignore_ascii_case(speech_label)
        };
        let has_speech =
            |sound: &Sound| words || !track.labels_can_deny || sound.labels.iter().any(is_speech);
        let speech =
            if track.sounds.iter().any(has_speech) { self.speech(video, from_s, to_s)? } else { Vec::new() };

        let (loudest_db, mut voices) = (highest(track.sounds.iter().map(|sound| sound.level_db)), Vec::new());
        let is_named =
            |sound: &&Sound| glossary.makers(&sound.labels).iter().any(|maker| maker.score >= SURE);
        let named: Vec<&Sound> = track.sounds.iter().filter(is_named).collect();
        for sound in &track.sounds {
            let makers = glossary.makers(&sound.labels);
            let best = highest(makers.iter().map(|maker| maker.score)).max(LEAST_SCORE);
            for Maker { things, score, labels, .. } in
                makers.into_iter().filter(|maker| maker.score >= LEAST_SCORE.max(LEAST_SHARE * best))
            {
                // A mixture's level is no one maker's; the tagger's doubt is the only hint of who is quieter.
                let share = score / best;
                let sound =
                    Sound { labels, level_db: sound.level_db + 10.0 * share.log10(), ..sound.clone() };
                voices.push(Voice {
                    sound,
                    makers: weighed(&things),
                    is_named: true,
                    certainty: share.sqrt() * (score / CERTAIN).min(1.0),
                    said: None,
                });
            }
            let spoken_s: f64 = speech.iter().map(|said| overlap_s(sound, said)).sum();
            let is_fringe = named.iter().any(|named| is_fringe_of(sound, named));
            if best < SURE && spoken_s < 0.5 * (sound.to_s - sound.from_s) && !is_fringe {
                // The nearer the tagger comes to naming it, the less it may be anything.
                let doubt = (SURE - best) / (SURE - LEAST_SCORE);
                let certainty = doubt * sigmoid((sound.level_db - loudest_db + BACKGROUND_DB) / 2.5);
                let sound = Sound { labels: Vec::new(), ..sound.clone() };
                voices.push(Voice {
                    sound,
                    makers: glossary.guessed_makers(&[]),
                    is_named: false,
                    certainty,
                    said: None,
                });
            }
        }
        // Utterances are finer than the tagger's speech and replace it, but it may know who speaks.
        let is_talk = |voice: &Voice| voice.sound.labels.iter().any(is_speech);
        let is_replaced = |voice: &mut Voice| {
            is_talk(voice) && speech.iter().any(|said| overlap_s(&voice.sound, said) > 0.0)
        };
        let talk: Vec<Voice> = voices.extract_if(.., is_replaced).collect();
        for said in &speech {
            let weight =
                |sound: &Sound| overlap_s(sound, said) * 10_f64.powf(f64::from(sound.level_db) / 20.0);
            if let Some(sound) = track.sounds.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))) {
                let (sound, makers) =
                    match &talk.iter().filter(|voice| voice.sound.from_s == sound.from_s).collect::<Vec<_>>()
                        [..]
                    {
                        [only] => (&only.sound, only.makers.clone()),
                        _ => (&Sound { labels: Vec::new(), ..sound.clone() }, weighed(speaker)),
                    };
                voices.push(spoken(sound, said, makers, speech_label));
            }
        }
        Ok(SoundTimeline { track, speech, voices })
    }

    /// How well each voice fits the sound that `words` name; `None` where that cannot be told.
    pub fn fits(&self, words: &str, voices: &[Voice]) -> Result<Vec<Option<f32>>> {
        let glossary = self.glossary()?;
        let named = glossary.named(words, &glossary.labels());
        let fit = |Voice { sound, makers, is_named, .. }: &Voice| {
            let guessed = sound.labels.iter().filter(|(label, _)| named.contains(&label.to_lowercase()));
            match is_named {
                _ if named.is_empty() => None,
                true => Some(glossary.kinship(&named, &sound.labels, &makers[0].0)),
                false => guessed.map(|(_, weight)| weight.max(MISGUESSED)).reduce(f32::max),
            }
        };
        Ok(voices.iter().map(fit).collect())
    }

    /// Nouns for the broad kinds of thing that make sounds.
    pub fn sound_makers(&self) -> Result<Vec<String>> {
        Ok(self.glossary()?.families())
    }
}
