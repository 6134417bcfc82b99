//! Writes a task's masks as images, as RLE and drawn on the video, one frame at a time.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use image::RgbImage;
use serde_json::json;

use super::job::TaskContext;
use super::outcome::{TaskResult, corners};
use super::{Object, Output, PointTrack};
use crate::geometry::{Mask, Rle};
use crate::ids::FrameIndex;
use crate::media::{OverlayWriter, write_mask_png};
use crate::progress::{Progress, Unit};
use crate::store::{FileContext, RLE_FILE};
use crate::tracking::{MOST_OBJECTS, Masks};
use crate::{Result, draw};

/// The numbers of more would hide the picture.
const MOST_NUMBERED_POINTS: usize = 20;

fn on_frame(masks: &Masks, objects: usize, frame: FrameIndex) -> Result<Vec<Mask>> {
    (0..objects).map(|object| masks.get(object, frame)).collect()
}

fn write_masks(
    task: &TaskContext,
    outputs: &[Output],
    masks: &Masks,
    objects: &mut [Object],
    progress: &Progress,
) -> Result<()> {
    let (video, images, lines) = (task.video, task.folder.join("masks"), task.folder.join(RLE_FILE));
    let mut rle = (outputs.contains(&Output::Rle) || outputs.contains(&Output::Report))
        .then(|| File::create(&lines).map(BufWriter::new))
        .transpose()
        .writing(&lines)?;
    let with_images = outputs.contains(&Output::Masks);
    if with_images {
        fs::create_dir(&images).writing(&images)?;
    }
    let mut stage = progress.stage("writing masks", Unit::Frames, task.range.len() as u64);
    for frame in task.range.clone() {
        let masks = on_frame(masks, objects.len(), frame)?;
        for (object, mask) in objects.iter_mut().zip(&masks) {
            object.boxes.extend(mask.bounds().map(|rect| (frame, corners(rect))));
            if let Some(file) = &mut rle {
                writeln!(file, "{}", json!({ "frame": frame, "id": object.id, "rle": Rle::encode(mask) }))
                    .writing(&lines)?;
            }
        }
        if with_images {
            let mut labels = vec![0; video.size().pixels()];
            // Painted last to first, so that the lowest id wins an overlap.
            objects
                .iter()
                .zip(&masks)
                .rev()
                .for_each(|(object, mask)| mask.paint(&mut labels, object.id as u8));
            write_mask_png(&images.join(format!("{}.png", video.frame_name(frame))), video.size(), &labels)?;
        }
        stage.advance(1)?;
    }
    rle.map_or(Ok(()), |mut file| file.flush().writing(&lines))
}

fn draw_points(image: &mut RgbImage, points: &[PointTrack], frame: FrameIndex) {
    for point in points {
        let (x, y, is_visible) = point.track[frame - point.start_frame];
        let (x, y) = (x as f32, y as f32);
        let colour = draw::colour(((point.id - 1) % MOST_OBJECTS + 1) as u8);
        let radius = draw::dot(image, (x, y), is_visible, colour);
        if is_visible && points.len() <= MOST_NUMBERED_POINTS {
            draw::tag(image, (x + radius, y - radius), &point.id.to_string(), colour);
        }
    }
}

/// Returns warnings.
fn write_overlay(
    task: &TaskContext,
    masks: &Masks,
    labels: &[(u8, String)],
    points: &[PointTrack],
    progress: &Progress,
) -> Result<Vec<String>> {
    let mut overlay =
        OverlayWriter::create(&task.folder.join("overlay.mp4"), task.video, task.range.clone())?;
    let mut stage = progress.stage("writing the overlay", Unit::Frames, task.range.len() as u64);
    for frame in task.video.read(task.range.clone().collect()) {
        let mut frame = frame?;
        for ((id, label), mask) in labels.iter().zip(on_frame(masks, labels.len(), frame.index)?).rev() {
            if let Some(bounds) = mask.bounds() {
                draw::tint(&mut frame.image, &mask, draw::colour(*id));
                draw::tag(&mut frame.image, (bounds.x1, bounds.y1), label, draw::colour(*id));
            }
        }
        draw_points(&mut frame.image, points, frame.index);
        overlay.push(&frame.image)?;
        stage.advance(1)?;
    }
    overlay.finish()
}

pub fn write(
    task: &TaskContext,
    outputs: &[Output],
    result: &mut TaskResult,
    progress: &Progress,
) -> Result<()> {
    let TaskResult { objects, masks, answers, warnings, .. } = result;
    let labels: Vec<_> = objects
        .iter()
        .map(|object| (object.id as u8, format!("{} {:.24}", object.id, object.label)))
        .collect();
    let (written, overlaid) = rayon::join(
        || write_masks(task, outputs, masks, objects, progress),
        || {
            outputs
                .contains(&Output::Overlay)
                .then(|| write_overlay(task, masks, &labels, &answers.points, progress))
                .transpose()
        },
    );
    warnings.extend(overlaid?.into_iter().flatten());
    written
}
