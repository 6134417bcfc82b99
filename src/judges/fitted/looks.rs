//! How candidates compare with words for their looks, their doings and their place.

use crate::Result;
use crate::context::Context;
use crate::geometry::{Mask, Rect, log_sum_exp, mean};
use crate::ids::CandidateId;
use crate::instances::{Instances, Sample};
use crate::judges::Crops;
use crate::kinds::{Alternative, Contrast, Kind};
use crate::query::{Sight, Sighting};
use crate::vision::Embedding;

/// Colours are judged on so many views.
const VIEWS: usize = 2;
/// Someone is upright, and whole in the picture, if their box is at least this many times as high as it is wide.
const UPRIGHT: f32 = 1.3;

/// A sample of a person, cut down to the `band` of their height on which something is worn.
fn within(sample: &Sample, (from, to): (f32, f32)) -> Sample {
    let upright = sample.mask.bounds().filter(|bounds| bounds.height() >= UPRIGHT * bounds.width());
    let band = upright.map(|bounds| {
        let rows =
            Rect { y1: bounds.y1 + from * bounds.height(), y2: bounds.y1 + to * bounds.height(), ..bounds };
        Mask::of_rect(sample.mask.size(), rows).intersection(&sample.mask)
    });
    Sample { mask: band.filter(|band| !band.is_empty()).unwrap_or_else(|| sample.mask.clone()), ..*sample }
}

/// For each of the `crops`, the logit of each of a contrast's options.
fn logits(
    context: &Context,
    table: &Instances,
    kind: &Kind,
    crops: &[Crops],
    contrast: &Contrast,
) -> Result<Vec<Vec<f32>>> {
    let texts = contrast
        .options
        .iter()
        .map(|option| context.kinds.describe(&option.text))
        .collect::<Result<Vec<_>>>()?;
    let counts = Vec::from_iter(crops.iter().map(|crops| crops.embeddings.len().min(VIEWS)));
    let seen = crops.iter().flat_map(|crops| crops.embeddings.iter().take(VIEWS));
    let mut views = match contrast.band.filter(|_| kind.is_person()) {
        Some(band) => table
            .embeddings(&Vec::from_iter(&Vec::from_iter(seen.map(|(sample, _)| within(sample, band)))))?,
        None => seen.map(|(_, view)| view.clone()).collect(),
    };
    let each = |count: usize| {
        let own: Vec<Embedding> = views.drain(..count).collect();
        texts.iter().map(|text| mean(own.iter().map(|view| view.logit(text))).unwrap_or(0.0)).collect()
    };
    Ok(counts.into_iter().map(each).collect())
}

/// The probability of what is meant among the `options` that it can be told from.
fn probability(options: &[Alternative], logits: &[f32]) -> f32 {
    let of = |counts: fn(&Alternative) -> bool| {
        log_sum_exp(options.iter().zip(logits).filter(|(option, _)| counts(option)).map(|(_, logit)| *logit))
    };
    (of(|option| option.is_meant) - of(|option| option.is_meant || option.is_contrary)).exp()
}

/// The probability of a kind such as "woman" against the other words of its group, if it has one.
pub fn sort(context: &Context, kind: &Kind, crops: &Crops) -> Result<Option<f32>> {
    let Some(Contrast { options, .. }) = context.kinds.looks.of_subject(&kind.name) else { return Ok(None) };
    let logit = |option: &Alternative| {
        let text = context.kinds.describe(&option.text)?;
        Ok(crops.mean(|crop| crop.logit(&text)))
    };
    Ok(Some(probability(&options, &options.iter().map(logit).collect::<Result<Vec<_>>>()?)))
}

/// How each of the `crops` compares with the `words` of a cue.
pub fn sightings(
    context: &Context,
    table: &Instances,
    kind: &Kind,
    crops: &[Crops],
    sight: Sight,
    words: &str,
) -> Result<Vec<Sighting>> {
    let phrase = context.qualified(&kind.name, words);
    let described = context.kinds.describe(&phrase)?;
    let mut contrasts = vec![Vec::new(); crops.len()];
    for contrast in
        context.kinds.looks.contrasts(&phrase, &kind.name).iter().filter(|_| sight == Sight::Looks)
    {
        let each = logits(context, table, kind, crops, contrast)?;
        contrasts
            .iter_mut()
            .zip(each)
            .for_each(|(own, logits)| own.push(probability(&contrast.options, &logits).ln()));
    }
    let added = |(sample, view): &(Sample, Embedding)| {
        (context.clip.video.time_s(sample.frame) as f32, view.logit(&described) - view.logit(&kind.embedding))
    };
    let sighting = |(crops, contrasts): (&Crops, Vec<f32>)| Sighting {
        added: crops.embeddings.iter().map(added).collect(),
        contrast: mean(contrasts.into_iter()).map(f32::exp),
    };
    Ok(crops.iter().zip(contrasts).map(sighting).collect())
}

/// The logit of each colour for a `thing`: a candidate of some `kind`, or what it wears.
pub fn shades(
    context: &Context,
    table: &Instances,
    candidate: CandidateId,
    kind: &Kind,
    thing: &str,
) -> Result<Vec<(String, f32)>> {
    // A box holds the colours of what lies behind it too.
    let mut samples = table.clearest_samples(candidate, VIEWS)?;
    for sample in &mut samples {
        let outlined = context.networks.outline(&table.picture(sample.frame)?, &sample.mask)?;
        sample.mask = if outlined.is_empty() { sample.mask.clone() } else { outlined };
    }
    let views = table.embeddings(&Vec::from_iter(&samples))?;
    let crops = Crops { candidate, embeddings: samples.into_iter().zip(views).collect() };
    let contrast = context.kinds.looks.shades(thing);
    let logits = logits(context, table, kind, &[crops], &contrast)?.concat();
    Ok(contrast.options.into_iter().map(|colour| colour.word).zip(logits).collect())
}
