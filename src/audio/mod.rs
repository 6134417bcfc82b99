//! What can be heard in a video: sounds with their times and names, and speech as text.

mod glossary;
mod guess;
mod pieces;
mod spectrum;
mod speech;
mod tagger;
#[cfg(test)]
pub mod tests;
mod voices;
mod whisper;

use std::sync::Arc;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use speech::Utterance;
pub use voices::{SoundTimeline, Voice};

use crate::Result;
use crate::media::{Samples, Stereo, Video};
use crate::progress::Unit;
use crate::prompts::Prompts;
use crate::runtime::{Lazy, Runtime};
use crate::store::{Cache, sha256_hex};
use glossary::Glossary;
use spectrum::{BLOCK, RATE, Spectrum};
use tagger::Tagger;
use whisper::Whisper;

/// A weaker label is no sign of its sound.
const FAINT: f32 = 0.05;
/// The length of the clips that the transformer was trained on.
const CONTEXT_S: f64 = 10.0;

/// A stretch of sound that stays much the same. Only sounds from opposite sides overlap.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sound {
    pub from_s: f64,
    pub to_s: f64,
    /// The tagger's labels with their scores from 0 to 1, best first.
    pub labels: Vec<(String, f32)>,
    /// The mean power while it sounds, against full scale.
    pub level_db: f32,
    /// Onsets a second.
    pub onset_rate: f32,
    /// From -1, left, to 1, right; `None` where both channels are the same.
    pub side: Option<f32>,
    /// The middle of its spectrum.
    pub pitch_hz: f32,
    /// The parts between its pauses, such as single barks.
    pub bursts: Vec<(f64, f64)>,
    pub onsets_s: Vec<f64>,
}

/// What is heard between two times.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Soundtrack {
    /// By their start. None is longer than 10 s, so a lasting sound is several in a row.
    pub sounds: Vec<Sound>,
    /// Whether there was a tagger to label them.
    pub tagged: bool,
    /// Whether a label's low score shows that its sound is not there. Otherwise scores only rank.
    pub labels_can_deny: bool,
    /// Some of the sound could not be decoded, and counts as silence.
    pub has_gaps: bool,
}

/// How sound is to be heard.
#[derive(Clone, Debug)]
pub struct HearingSettings {
    /// `ast`, `none` or a folder.
    pub tagger: String,
    /// Every video counts as having no sound.
    pub is_off: bool,
    /// The model that looks at pictures takes sound too.
    pub model_hears: bool,
}

impl Default for HearingSettings {
    fn default() -> Self {
        Self { tagger: tagger::MODEL.into(), is_off: false, model_hears: false }
    }
}

/// The networks that hear, each loaded when it is first needed, behind the cache of what they have computed.
pub struct Hearing {
    runtime: Runtime,
    cache: Cache,
    prompts: Arc<Prompts>,
    settings: HearingSettings,
    /// The tagger, or why there is none.
    tagger: Lazy<Result<Tagger, String>>,
    whisper: Lazy<Whisper>,
    glossary: Lazy<Glossary>,
}

fn mono(samples: &[Stereo], right_share: f32) -> Vec<f32> {
    samples.iter().map(|[left, right]| left + (right - left) * right_share).collect()
}

/// The ten seconds around a sound, as far as the video has them.
fn context_of(sound: &Sound, video: &Video) -> Option<Vec<Stereo>> {
    let end_s = video.time_s(video.frame_count());
    let from_s = ((sound.from_s + sound.to_s - CONTEXT_S) / 2.0).min(end_s - CONTEXT_S).max(0.0);
    Some(Samples::of(video, from_s, RATE as u32)?.read((CONTEXT_S.min(end_s) * RATE as f64) as usize))
}

fn wav(samples: &[f32]) -> hound::Result<Vec<u8>> {
    let form = hound::WavSpec {
        channels: 1,
        sample_rate: RATE as u32,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut bytes = std::io::Cursor::new(Vec::new());
    let mut writer = hound::WavWriter::new(&mut bytes, form)?;
    samples.iter().try_for_each(|sample| writer.write_sample((sample * 32767.0) as i16))?;
    writer.finalize()?;
    Ok(bytes.into_inner())
}

impl Hearing {
    /// Fails at once if the user's own tagger is at fault.
    pub fn new(
        runtime: &Runtime,
        cache: &Cache,
        prompts: Arc<Prompts>,
        settings: HearingSettings,
    ) -> Result<Self> {
        let (runtime, cache, (tagger, whisper, glossary)) =
            (runtime.clone(), cache.clone(), Default::default());
        let hearing = Self { runtime, cache, prompts, settings, tagger, whisper, glossary };
        if hearing.settings.tagger != tagger::MODEL {
            hearing.tagger()?;
        }
        Ok(hearing)
    }

    fn cached<T>(&self, kind: &str, key: impl Serialize, compute: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        self.runtime.progress.check()?;
        self.cache.get_or(kind, &(self.runtime.arithmetic(), key), compute)
    }

    /// Whether there is sound to hear. Without it, every answer here is empty.
    pub fn hears(&self, video: &Video) -> bool {
        video.has_audio() && !self.settings.is_off
    }

    /// The sound from a time on as a WAV file of at most 30 s, with its end, if a model is to hear it.
    pub fn recording(&self, video: &Video, from_s: f64, to_s: f64) -> Result<Option<(Vec<u8>, f64)>> {
        let samples = Samples::of(video, from_s, RATE as u32).filter(|_| self.settings.model_hears);
        let Some(mut samples) = samples else { return Ok(None) };
        let samples = mono(&samples.read(BLOCK.min(((to_s - from_s) * RATE as f64) as usize)), 0.5);
        Ok(Some((wav(&samples).context("cannot encode sound")?, from_s + samples.len() as f64 / RATE as f64)))
    }

    fn tagger(&self) -> Result<Arc<Result<Tagger, String>>> {
        self.tagger.get(|| Tagger::open(&self.runtime, &self.settings.tagger))
    }

    /// Why sounds have no labels, for the user. The first call may fetch the tagger.
    pub fn why_untagged(&self) -> Result<Option<String>> {
        Ok(self.tagger()?.as_ref().as_ref().err().cloned())
    }

    /// Names the weights and labels in the user's own tagger's folder, if there is one.
    pub fn own_tagger_identity(&self) -> Result<Option<String>> {
        if self.settings.tagger == tagger::MODEL {
            return Ok(None);
        }
        Ok(self.tagger()?.as_ref().as_ref().ok().map(|tagger| tagger.identity.clone()))
    }

    fn whisper(&self) -> Result<Arc<Whisper>> {
        self.whisper.get(|| Whisper::load(&self.runtime))
    }

    fn glossary(&self) -> Result<Arc<Glossary>> {
        self.glossary.get(|| Glossary::parse(self.prompts.source("sounds.txt")))
    }

    /// A network's answer, kept by the samples themselves so that an interrupted hour is not heard twice.
    fn cached_for<T: Serialize + DeserializeOwned>(
        &self,
        (kind, identity): (&str, &str),
        samples: &[f32],
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.cached(kind, (identity, sha256_hex(bytemuck::cast_slice(samples))), compute)
    }

    /// The sounds between two times, which are counted from the first frame.
    pub fn listen(&self, video: &Video, from_s: f64, to_s: f64) -> Result<Soundtrack> {
        if !self.hears(video) {
            return Ok(Soundtrack::default());
        }
        let tagger = self.tagger()?;
        let tagger = tagger.as_ref().as_ref().ok();
        let key = (video.sound_key()?, from_s, to_s, tagger.map(|tagger| &tagger.identity));
        self.cached("sounds", key, || {
            let mut track = Soundtrack {
                tagged: tagger.is_some(),
                labels_can_deny: tagger.is_some_and(|tagger| !tagger.is_transformer),
                ..Soundtrack::default()
            };
            track.has_gaps = self.stream(video, (from_s, to_s), "listening", |start_s, block| {
                for (mut sound, right_share) in pieces::sounds(block, start_s) {
                    if let Some(tagger) = tagger {
                        let at = |time_s: f64| (((time_s - start_s) * RATE as f64) as usize).min(block.len());
                        let piece = &block[at(sound.from_s)..at(sound.to_s)];
                        let context = tagger.is_transformer.then(|| context_of(&sound, video)).flatten();
                        let samples = mono(context.as_deref().unwrap_or(piece), right_share);
                        let tag = || tagger.tag(&self.runtime, &samples);
                        sound.labels = self.cached_for(("sound-tags", &tagger.identity), &samples, tag)?;
                    }
                    track.sounds.push(sound);
                }
                Ok(())
            })?;
            Ok(track)
        })
    }

    /// Hands out the sound in blocks that end at quiet moments, and tells whether any could not be decoded.
    fn stream(
        &self,
        video: &Video,
        (from_s, to_s): (f64, f64),
        label: &str,
        mut take: impl FnMut(f64, &[Stereo]) -> Result<()>,
    ) -> Result<bool> {
        let Some(mut samples) = Samples::of(video, from_s, RATE as u32) else { return Ok(true) };
        let total = ((to_s.min(video.time_s(video.frame_count())) - from_s) * RATE as f64).round() as usize;
        let (mut block, mut done) = (Vec::new(), 0);
        let mut stage = self.runtime.progress.stage(label, Unit::Items, total.div_ceil(RATE) as u64);
        while done < total {
            block.extend(samples.read(BLOCK.min(total - done) - block.len()));
            let length = if done + block.len() < total { spectrum::quiet_end(&block) } else { block.len() };
            take(from_s + done as f64 / RATE as f64, &block[..length])?;
            block.drain(..length);
            stage.advance(((done + length) / RATE - done / RATE) as u64)?;
            done += length;
        }
        Ok(samples.has_gaps())
    }

    /// What is said between two times. Whisper hears only the blocks whose sound rises and falls as speech does.
    pub fn speech(&self, video: &Video, from_s: f64, to_s: f64) -> Result<Vec<Utterance>> {
        if !self.hears(video) {
            return Ok(Vec::new());
        }
        let identity = self.runtime.identity(whisper::MODEL)?;
        self.cached("speech", (video.sound_key()?, from_s, to_s, &identity), || {
            let mut said = Vec::new();
            self.stream(video, (from_s, to_s), "transcribing", |start_s, block| {
                let spectrum = Spectrum::whole(block);
                if spectrum.has_syllables() {
                    let samples = mono(block, 0.5);
                    let tokens = self.cached_for(("transcripts", &identity), &samples, || {
                        speech::transcribe(&*self.whisper()?, &samples, &self.runtime.progress)
                    })?;
                    said.extend(speech::utterances(&tokens, &spectrum, start_s));
                }
                Ok(())
            })?;
            Ok(said)
        })
    }

    /// When the sound that `words` name is heard: each start, end and score from 0 to 1, in order.
    /// `None` if there is no tagger, or if it knows no such sound.
    pub fn sound_spans(
        &self,
        video: &Video,
        from_s: f64,
        to_s: f64,
        words: &str,
    ) -> Result<Option<Vec<(f64, f64, f32)>>> {
        let Some(labels) = self.labels_for(words)? else { return Ok(None) };
        let mut bursts = Vec::new();
        for sound in self.listen(video, from_s, to_s)?.sounds {
            let score = sound.score_of(&labels);
            bursts
                .extend(sound.bursts.iter().map(|&(from, to)| (from, to, score)).filter(|_| score >= FAINT));
        }
        bursts.sort_by(|a, b| a.0.total_cmp(&b.0));
        bursts.dedup_by(|next, span| {
            let joins = next.0 - span.1 < 0.3 && next.2.min(span.2) > 0.3 * next.2.max(span.2);
            if joins {
                *span = (span.0, span.1.max(next.1), span.2.max(next.2));
            }
            joins
        });
        Ok(Some(bursts))
    }

    /// Whether `words` name a sound, be there a tagger for it or not.
    pub fn may_be_heard(&self, words: &str) -> Result<bool> {
        let glossary = self.glossary()?;
        Ok(!glossary.named(words, &glossary.labels()).is_empty() || self.labels_for(words)?.is_some())
    }

    /// The tagger's labels for the sound that `words` name, if it has any.
    pub fn labels_for(&self, words: &str) -> Result<Option<Vec<String>>> {
        let (tagger, glossary) = (self.tagger()?, self.glossary()?);
        let named = tagger.as_ref().as_ref().ok().map(|tagger| glossary.named(words, &tagger.labels));
        Ok(named.filter(|labels| !labels.is_empty()))
    }
}

impl Soundtrack {
    /// Whether a sound that was not found in it is thereby absent. What could not be decoded may be the very one.
    pub fn can_deny(&self) -> bool {
        !self.has_gaps && (self.labels_can_deny || self.sounds.is_empty())
    }
}

impl Sound {
    /// The best score among some labels.
    pub fn score_of(&self, labels: &[String]) -> f32 {
        self.labels.iter().find(|(label, _)| labels.contains(label)).map_or(0.0, |(_, score)| *score)
    }
}
