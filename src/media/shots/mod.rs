//! Splits a video at its cuts, and in the middle of its dissolves.
//!
//! A cut is a change that motion does not explain, that stands out from the changes around it, and
//! that lasts. Pans fail the first test, occluders and sparse frames the second, and flashes the third.
//! It also changes the picture's structure, which a jump in exposure does not.

mod dissolves;

use std::collections::VecDeque;
use std::ops::Range;

use image::RgbImage;

use super::frames::Frames;
use super::video::Video;
use crate::Result;
use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::progress::{Progress, Unit};
use dissolves::{Dissolves, are_unlike};

/// How far a block may have moved, in thumbnail pixels.
const SEARCH: usize = 6;
/// Changes are mean differences in 8-bit levels. Below this one, two frames show the same scene.
const LEAST_CUT: f32 = 12.0;
/// Below this change a frame repeats the one before, and says nothing about the shot's pace.
const REPEAT: f32 = 0.5;
/// How many times the usual change around it a cut must be.
const CONTRAST: f32 = 2.5;
/// The share of a change that must remain between any frame before it and any frame after.
const LASTING: f32 = 0.5;
/// How far to look on either side of a change; it bounds the length of a flash.
const REACH_S: f64 = 0.4;
/// How many frames on either side are searched for a burst of changes.
const BURST_REACH: usize = 3;
/// How many times such a burst a cut must be; less than [`CONTRAST`], since editors do cut on action.
const BURST_CONTRAST: f32 = 1.75;

const THUMBNAIL: Size = Size::new(48, 32);
const BLOCK: usize = 8;

/// The shots of `range`, in order; together they cover it. `see` is given each frame's thumbnail on the way.
pub fn shots(
    video: &Video,
    range: Range<FrameIndex>,
    progress: &Progress,
    mut see: impl FnMut(usize, &RgbImage),
) -> Result<Vec<Range<usize>>> {
    let reach = ((REACH_S * video.rate()).round() as usize).clamp(3, 24);
    let mut stage = progress.stage("finding cuts", Unit::Frames, range.len() as u64);
    let mut frames = Frames::start(video.clone(), range.clone().collect(), THUMBNAIL);
    let mut window = VecDeque::<PastFrame>::new();
    let (mut edges, mut dissolves) = (vec![range.start, range.end], Dissolves::new(video.rate()));
    for frame in range.clone() {
        while window.back().is_none_or(|last| last.frame < frame + reach)
            && let Some(next) = frames.next().transpose()?
        {
            see(next.index, &next.image);
            dissolves.see(next.index, &next.image);
            let change = window.back().map(|last| change(&last.image, &next.image));
            window.push_back(PastFrame { frame: next.index, image: next.image, change });
            stage.advance(1)?;
        }
        if window[0].frame + reach < frame {
            window.pop_front();
        }
        let at = frame - window[0].frame;
        let (before, after) = window.make_contiguous().split_at(at);
        edges.extend(is_cut(before, after).then_some(frame));
    }
    edges.extend(dissolves.middles());
    edges.sort_unstable();
    edges.dedup();
    Ok(edges.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

struct PastFrame {
    frame: FrameIndex,
    image: RgbImage,
    /// From the frame before, if there is one.
    change: Option<f32>,
}

fn is_cut(before: &[PastFrame], after: &[PastFrame]) -> bool {
    let Some(step) = after[0].change.filter(|&step| step >= LEAST_CUT) else { return false };
    let around = |reach: usize| {
        let seen = before.iter().rev().take(reach).chain(after[1..].iter().take(reach));
        let mut changes: Vec<_> = seen.filter_map(|seen| seen.change).collect();
        changes.sort_by(f32::total_cmp);
        changes
    };
    // An occluder sweeps past in a burst of changes. One large neighbour may be another cut.
    let burst = around(BURST_REACH).into_iter().nth_back(1).unwrap_or(0.0);
    let lasts =
        |early: &PastFrame| after.iter().all(|late| change(&early.image, &late.image) >= LASTING * step);
    step >= CONTRAST * usual_change(&around(usize::MAX))
        && step >= BURST_CONTRAST * burst
        && before.last().is_some_and(|last| are_unlike(&last.image, &after[0].image))
        && before.iter().all(lasts)
}

/// The median of `sorted` without its repeated frames. A lone change among stills is no pace.
fn usual_change(sorted: &[f32]) -> f32 {
    match &sorted[sorted.partition_point(|&change| change < REPEAT)..] {
        [] => 0.0,
        [_] if sorted.len() > 1 => 0.0,
        moving => moving[(moving.len() - 1) / 2],
    }
}

/// The mean difference that remains when each block of `to` takes its best match nearby in `from`.
fn change(from: &RgbImage, to: &RgbImage) -> f32 {
    let (width, height) = (THUMBNAIL.width as usize, THUMBNAIL.height as usize);
    let (from, to) = (from.as_raw(), to.as_raw());
    let near = |at: usize, side: usize| at.saturating_sub(SEARCH)..(at + SEARCH).min(side - BLOCK) + 1;
    let mut total = 0;
    for (x, y) in (0..height).step_by(BLOCK).flat_map(|y| (0..width).step_by(BLOCK).map(move |x| (x, y))) {
        let mut best = u32::MAX;
        let places = near(y, height).flat_map(|v| near(x, width).map(move |u| (u, v)));
        // The block's own place is usually best, and trying it first cuts the other sums short.
        for (u, v) in [(x, y)].into_iter().chain(places) {
            let mut sum = 0;
            for row in 0..BLOCK {
                let a = &from[3 * ((v + row) * width + u)..][..3 * BLOCK];
                let b = &to[3 * ((y + row) * width + x)..][..3 * BLOCK];
                sum += a.iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>();
                if sum >= best {
                    break;
                }
            }
            best = best.min(sum);
        }
        total += best;
    }
    total as f32 / to.len() as f32
}
