//! Masks that a user has painted into a result's `masks/`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use image::{ImageReader, Rgba, RgbaImage};

use super::outcome::corners;
use super::{Object, Recording, Status};
use crate::geometry::{Mask, Size};
use crate::ids::{FrameIndex, ObjectId};
use crate::progress::Progress;
use crate::store::{self, MANIFEST, Manifest};
use crate::tracking::MOST_OBJECTS;
use crate::{Error, Result, draw};

/// A colour with no channel this bright is background, like the faintest rim of a soft brush.
const DARK: u8 = 32;

fn read_image(path: &Path, size: Size) -> Result<RgbaImage> {
    let fault = |cause: String| Error::in_file(path, format!("{cause}; mend it or delete it"));
    let image = ImageReader::open(path)
        .map_err(image::ImageError::from)
        .and_then(ImageReader::decode)
        .map_err(|cause| fault(format!("cannot be read as a mask ({cause})")))?;
    let own = Size::new(image.width(), image.height());
    if own != size {
        return Err(fault(format!("is {own}, but the video is {size}")));
    }
    Ok(image.into_rgba8())
}

/// Each pixel's object number, or `None` where its colour is no object's. Colours count and palette
/// positions do not, because image editors reorder the palette or drop it.
fn numbers(image: &RgbaImage) -> Vec<Option<u8>> {
    // A script that saves the array of numbers gives dark greys.
    let holds_numbers = image.pixels().all(|&Rgba([r, g, b, _])| r == g && g == b && r < 128);
    let palette: HashMap<_, _> = (1..=u8::MAX).map(|id| (draw::colour(id), id)).collect();
    let number = |&Rgba([r, g, b, alpha]): &Rgba<u8>| {
        if alpha < 128 {
            Some(0)
        } else if holds_numbers {
            Some(r)
        } else if r.max(g).max(b) < DARK {
            Some(0)
        } else {
            palette.get(&[r, g, b]).copied()
        }
    };
    image.pixels().map(number).collect()
}

/// The masks that `image` changes among a frame's `stored` ones. Paint in a colour that is no object's
/// joins the object that it touches, or else becomes the object `spare`.
fn changed_masks(image: &RgbaImage, stored: &[(&Object, Mask)], spare: u8) -> BTreeMap<ObjectId, Mask> {
    let size = Size::new(image.width(), image.height());
    let at = |x: u32, y: u32| y as usize * size.width as usize + x as usize;
    let mut before = vec![0; size.pixels()];
    for (object, mask) in stored.iter().rev() {
        mask.paint(&mut before, object.id as u8);
    }

    let numbers = numbers(image);
    let mut after = Vec::from_iter(numbers.iter().zip(&before).map(|(new, old)| new.unwrap_or(*old)));
    let is_loose = |x, y| numbers[at(x, y)].is_none() && before[at(x, y)] == 0;
    for piece in Mask::from_fn_within(size, size.rect(), is_loose).pieces() {
        let around = [(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)].map(|step| piece.shifted(step));
        let touched = around.iter().flat_map(Mask::pixels).map(|(x, y)| after[at(x, y)]).find(|&id| id > 0);
        piece.paint(&mut after, touched.unwrap_or(spare));
    }

    // An image shows one object a pixel, so only the pixels that changed may overrule the stored overlaps.
    let changed = Mask::from_fn_within(size, size.rect(), |x, y| before[at(x, y)] != after[at(x, y)]);
    let Some(bounds) = changed.bounds() else { return BTreeMap::new() };
    let mut masks = BTreeMap::new();
    for (object, mask) in stored.iter().filter(|(_, mask)| mask.overlap(&changed) > 0) {
        masks.insert(object.id, mask.without(&changed));
    }
    let gaining: BTreeSet<u8> = changed.pixels().map(|(x, y)| after[at(x, y)]).filter(|&id| id > 0).collect();
    for id in gaining {
        let mut mask = Mask::from_fn_within(size, bounds, |x, y| after[at(x, y)] == id);
        if let Some((_, old)) = stored.iter().find(|(object, _)| object.id == usize::from(id)) {
            mask = mask.union(&old.without(&changed));
        }
        masks.insert(id.into(), mask);
    }
    masks
}

impl Recording {
    /// Each frame's mask image that is not known to be as referent wrote it, by its name in the folder.
    fn unproven_images(&self, progress: &Progress) -> Result<BTreeMap<FrameIndex, PathBuf>> {
        let folder = &self.job.folder;
        let manifest = Manifest::read(&folder.join(MANIFEST)).unwrap_or_default();
        let is_image =
            |name: &Path| name.starts_with("masks") && name.extension().is_some_and(|it| it == "png");
        let mut names = BTreeSet::from_iter(store::result_files(folder)?);
        names.retain(|name| is_image(name) && folder.join(name).is_file() && !manifest.proves(folder, name));
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        // Only frames that are files have names of their own, so a video file need not be at hand.
        let video = self.outcome.video.duration_s.is_none().then(|| self.open(progress)).transpose()?;
        let mut images = BTreeMap::new();
        for frame in self.frames() {
            let stem = video.as_ref().map_or(format!("{frame:05}"), |(video, _)| video.frame_name(frame));
            if let Some(name) = names.take(&Path::new("masks").join(format!("{stem}.png"))) {
                images.insert(frame, name);
            }
        }
        if let Some(name) = names.first() {
            progress.say(&format!("{} is not used: no frame has its name", folder.join(name).display()));
        }
        Ok(images)
    }

    /// The result as the images in `masks/` now show it.
    pub fn with_painted(mut self, progress: &Progress) -> Result<Self> {
        let images = self.unproven_images(progress)?;
        if images.is_empty() {
            return Ok(self);
        }
        let spare = self.outcome.objects.last().map_or(1, |object| object.id + 1).min(MOST_OBJECTS) as u8;
        let mut painted = BTreeMap::<ObjectId, BTreeMap<FrameIndex, Mask>>::new();
        self.each_frame("reading mask images", progress, |frame, stored| {
            if let Some(name) = images.get(&frame) {
                let image = read_image(&self.job.folder.join(name), self.size())?;
                for (id, mask) in changed_masks(&image, &stored, spare) {
                    painted.entry(id).or_default().insert(frame, mask);
                }
            }
            Ok(())
        })?;

        let objects = &mut self.outcome.objects;
        for (&id, masks) in &painted {
            let position = objects.partition_point(|object| object.id < id);
            if !self.stored_ids.contains(&id) {
                let label = "object".into();
                objects.insert(position, Object { id, label, score: 1.0, candidate: None, boxes: [].into() });
            }
            for (frame, mask) in masks {
                match mask.bounds() {
                    Some(bounds) => objects[position].boxes.insert(*frame, corners(bounds)),
                    None => objects[position].boxes.remove(frame),
                };
            }
        }
        if !painted.is_empty() {
            let ids = Vec::from_iter(painted.keys());
            progress
                .say(&format!("{}: using the painted masks of objects {ids:?}", self.job.folder.display()));
            if self.outcome.status == Status::Absent {
                self.outcome.status = Status::Found;
            }
        }
        self.job.painted_images = images.into_values().collect();
        self.painted = painted;
        Ok(self)
    }
}
