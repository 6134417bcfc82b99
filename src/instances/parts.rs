//! Faces and licence plates, which are found in order to be hidden. A miss is then the worse error, so each person or
//! vehicle gets a mask where its part would be, wherever no detector sees one.

use image::RgbImage;

use super::association::{Association, separation};
use super::networks::Networks;
use super::track::{Outlines, Sighting, Track};
use super::window::{Window, reduced};
use crate::Result;
use crate::geometry::{Affine, Mask, Rect, Size};
use crate::ids::FrameIndex;
use crate::media::Video;
use crate::metrics::best_pairs;
use crate::progress::Unit;
use crate::vision::{BlazeFace, Detection, Detector, LocatedPart};

/// In the video's pixels. A shorter whole shows nothing that could be recognised.
const SMALLEST_WHOLE: f32 = 24.0;
/// With a lower probability, the part is out of view.
const IN_VIEW: f32 = 0.02;
/// A face where none is expected needs the confidence that BlazeFace's makers advise. Less is mostly a hand.
const UNEXPECTED: f32 = 0.6;
/// The [`separation`] under which two boxes are of one face.
const SAME_FACE: f32 = -1.0;
/// A close view of a part is so many times its length.
const CLOSE: f32 = 3.5;

/// Where a `part` of a `whole` is, in the video's pixels.
fn locate(networks: &Networks, part: LocatedPart, image: &RgbImage, whole: Rect) -> Result<Detection> {
    let guess = networks.locator.locate(&networks.dino, part, image, whole)?;
    if part == LocatedPart::Face || guess.confidence < IN_VIEW {
        return Ok(guess);
    }
    // No detector of plates follows to make the box exact.
    let (size, width) = (Size::new(image.width(), image.height()), CLOSE * guess.rect.length());
    let close = Rect::around(guess.rect.centre(), width, 0.7 * width).moved_into(size);
    let again = networks.locator.locate(&networks.dino, part, image, close)?;
    Ok(if again.confidence >= 0.5 * guess.confidence { again } else { guess })
}

/// Carries a track on to the samples beside its ends, since its object comes and goes between two samples.
fn lengthen(track: &mut Track, window: &Window) {
    let [first, last] = [track.first(), track.last()].map(|frame| window.sample_at(frame));
    let ends = [(first, first.checked_sub(1), first + 1), (last, Some(last + 1), last.saturating_sub(1))];
    let beyond = ends.map(|(end, outer, inner)| {
        let (outer, own) = (*window.frames.get(outer?)?, track.rect_at(window.frames[end])?);
        let before = window.frames.get(inner).and_then(|&frame| track.rect_at(frame)).unwrap_or(own);
        Some((outer, Rect::around(before.towards(own, 2.0).centre(), own.width(), own.height())))
    });
    track
        .sightings
        .extend(beyond.into_iter().flatten().map(|(frame, rect)| (frame, Sighting::boxed(rect, 0.0))));
}

/// For each of the `wholes` that may show a `part`, where that is expected.
fn expect(
    networks: &Networks,
    video: &Video,
    window: &Window,
    part: LocatedPart,
    wholes: &[Track],
) -> Result<Vec<Track>> {
    let mut frames = window.frames.clone();
    frames.retain(|frame| wholes.iter().any(|whole| whole.sightings.contains_key(frame)));
    let mut stage = networks.progress().stage("finding parts", Unit::Frames, frames.len() as u64);
    let mut tracks = vec![Track::default(); 2 * wholes.len()];
    for frame in video.read(frames) {
        let frame = frame?;
        for (own, whole) in tracks.chunks_mut(2).zip(wholes) {
            let view = whole.rect_at(frame.index).map(|rect| rect.rescaled(window.size, video.size()));
            let Some(view) = view.filter(|view| view.length() >= SMALLEST_WHOLE) else { continue };
            let mut found = vec![locate(networks, part, &frame.image, view)?];
            // What is high up on a vehicle may be a sign, with the plate below it.
            if part == LocatedPart::Plate && found[0].rect.centre().1 < view.centre().1 {
                found.push(locate(networks, part, &frame.image, Rect { y1: view.centre().1, ..view })?);
            }
            for (track, found) in own.iter_mut().zip(found).filter(|(_, found)| found.confidence >= IN_VIEW) {
                let rect = found.rect.rescaled(video.size(), window.size);
                track.sightings.insert(frame.index, Sighting::boxed(rect, found.confidence));
            }
        }
        stage.advance(1)?;
    }
    tracks.retain(|track| !track.sightings.is_empty());
    tracks.iter_mut().for_each(|track| lengthen(track, window));
    Ok(tracks)
}

/// Squares that cover a picture: all of it with room around, and then at two closer scales.
fn squares(picture: Size) -> Vec<Rect> {
    let whole = picture.rect();
    let mut squares = vec![Rect::around(whole.centre(), 1.3 * whole.length(), 1.3 * whole.length())];
    for side in [0.6, 0.3].map(|share| share * whole.length()) {
        let starts = |length: f32| {
            let steps = ((length - side) / (0.8 * side)).ceil().max(0.0);
            (0..=steps as usize).map(move |step| (length - side).max(0.0) * step as f32 / steps.max(1.0))
        };
        let corners = starts(whole.height()).flat_map(|y| starts(whole.width()).map(move |x| (x, y)));
        squares.extend(corners.map(|(x, y)| Rect::new(x, y, x + side, y + side)));
    }
    squares
}

/// The `expected` faces with the detector's boxes wherever it has one, and the faces that it finds besides.
fn detect_faces(
    networks: &Networks,
    video: &Video,
    window: &Window,
    expected: &[Track],
) -> Result<Vec<Track>> {
    let (frames, size) = (Vec::from_iter(window.span()), video.size());
    let mut stage = networks.progress().stage("finding faces", Unit::Frames, frames.len() as u64);
    let (mut tracks, mut others) = (expected.to_vec(), Association::new(&networks.weights));
    tracks.iter_mut().for_each(|track| track.fill_gaps(&frames));
    for frame in video.read(frames.clone()) {
        let frame = frame?;
        let mut own =
            Vec::from_iter(tracks.iter_mut().filter_map(|track| track.sightings.get_mut(&frame.index)));
        let close = own.iter().map(|face| {
            let rect = face.rect.rescaled(window.size, size);
            Rect::around(rect.centre(), CLOSE * rect.length(), CLOSE * rect.length())
        });
        let mut found = Vec::new();
        for view in close.chain(squares(size)).filter(|view| view.meets(size.rect())) {
            found.extend(networks.faces.detect(&frame.image, view)?);
        }
        let mut found = BlazeFace::distinct(found);
        found.iter_mut().for_each(|face| face.rect = face.rect.rescaled(size, window.size));
        // A face is the expected one if it lies within about its own length of that place.
        let nearness =
            |row: usize, column: usize| f64::from(-separation(own[row].rect, found[column].rect)).max(0.0);
        let pairs = best_pairs(own.len(), found.len(), nearness);
        for face in &mut own {
            // Two boxes around one person expect the same face.
            let same = found.iter().find(|other| separation(face.rect, other.rect) < SAME_FACE);
            face.rect = same.map_or(face.rect.grown(0.15 * face.rect.length()), |same| same.rect);
        }
        for &(row, column) in &pairs {
            *own[row] = Sighting::boxed(found[column].rect, found[column].confidence);
        }
        let rest = (0..found.len()).filter(|at| pairs.iter().all(|(_, column)| column != at));
        let rest = Vec::from_iter(rest.map(|at| found[at].clone()));
        others.advance(&reduced(video, frame), Affine::IDENTITY, &rest);
        stage.advance(1)?;
    }
    tracks.extend(others.finish(&frames).into_iter().filter(|track| track.peak() >= UNEXPECTED));
    Ok(tracks)
}

/// The mask for a part's box: an oval that takes in the brow and the ears, or a plate with room for
/// a long one whose ends were missed.
fn shape(part: LocatedPart, rect: Rect, size: Size) -> Mask {
    if part == LocatedPart::Plate {
        return Mask::of_rect(size, Rect::around(rect.centre(), 1.65 * rect.width(), 1.5 * rect.height()));
    }
    let (x, y) = (rect.centre().0, rect.centre().1 - 0.1 * rect.height());
    let oval = Rect::around((x, y), 1.35 * rect.width(), 1.6 * rect.height());
    Mask::from_fn_within(size, oval, |column, row| {
        ((column as f32 + 0.5 - x) / oval.width()).hypot((row as f32 + 0.5 - y) / oval.height()) <= 0.5
    })
}

/// The tracks of a `part` of some `wholes`, with masks on every frame.
pub fn parts(
    networks: &Networks,
    video: &Video,
    window: &Window,
    part: LocatedPart,
    wholes: &[Track],
) -> Result<Vec<Track>> {
    let mut tracks = expect(networks, video, window, part, wholes)?;
    if part == LocatedPart::Face {
        tracks = detect_faces(networks, video, window, &tracks)?;
    }
    let drawn = |(frame, seen): (FrameIndex, Sighting)| {
        Some((frame, Sighting::outlined(shape(part, seen.rect, window.size), seen.confidence)?))
    };
    for track in &mut tracks {
        track.fill_gaps(&Vec::from_iter(window.span()));
        track.sightings = std::mem::take(&mut track.sightings).into_iter().filter_map(drawn).collect();
        track.outlines = Outlines::Drawn;
    }
    tracks.retain(|track| !track.sightings.is_empty());
    Ok(tracks)
}
