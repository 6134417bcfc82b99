//! `probe`: what is understood of a video.

use std::collections::BTreeSet;
use std::io::Cursor;
use std::ops::Range;
use std::path::PathBuf;

use clap::Args;

use super::Printout;
use super::tasks::Input;
use crate::media::Video;
use crate::media::VideoFacts;
use crate::progress::{Progress, Unit};
use crate::store::{self, FileContext};
use crate::tasks::Job;
use crate::{Error, Result};

#[derive(Args)]
pub struct Probe {
    #[command(flatten)]
    input: Input,
    /// Frames to save as they are displayed, such as 0,7,9 or 0-59 or all
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "output", value_parser = parse_frames)]
    frames: Vec<Frames>,
    /// The folder for the saved frames
    #[arg(long, short, value_name = "DIR", requires = "frames")]
    output: Option<PathBuf>,
    /// Replace other pictures of the same names there
    #[arg(long, requires = "output")]
    force: bool,
    /// Also find the cuts, which reads every frame
    #[arg(long)]
    shots: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Frames {
    /// Those from `--from` to `--to`.
    All,
    /// The first and the last.
    Span(usize, usize),
}

fn parse_frames(text: &str) -> Result<Frames, &'static str> {
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok(Frames::Span(first, last)),
        _ if text.trim().eq_ignore_ascii_case("all") => Ok(Frames::All),
        _ => Err("expected a frame number, a rising range such as 0-59, or all"),
    }
}

fn chosen(asked: &[Frames], video: &Video, range: &Range<usize>) -> Result<Vec<usize>> {
    let (mut frames, count) = (BTreeSet::new(), video.frame_count());
    for part in asked {
        match *part {
            Frames::All => frames.extend(range.clone()),
            Frames::Span(first, last) if last < count => frames.extend(first..=last),
            Frames::Span(_, last) => {
                let cause = format!("there is no frame {last}; the last is {}", count - 1);
                return Err(Error::in_file(video.path(), cause));
            }
        }
    }
    Ok(frames.into_iter().collect())
}

/// Saves none of the frames if one of them would replace something.
fn save(frames: Vec<usize>, video: &Video, job: &Job, progress: &Progress) -> Result<()> {
    let (folder, input) = (store::resolve(&job.folder), store::resolve(&job.video));
    let name = |frame: usize| format!("{frame:05}.png");
    if folder == input || frames.iter().any(|&frame| folder.join(name(frame)) == input) {
        return Err(Error::in_file(&job.folder, "this is the input; save the frames in another folder"));
    }
    let pictures = |frames: Vec<usize>| {
        video.read(frames).map(|frame| {
            let (frame, mut png) = (frame?, Cursor::new(Vec::new()));
            let path = job.folder.join(name(frame.index));
            frame.image.write_to(&mut png, image::ImageFormat::Png).writing(&path)?;
            Ok::<_, Error>((path, png.into_inner()))
        })
    };
    let taken = frames.iter().copied().filter(|&frame| folder.join(name(frame)).symlink_metadata().is_ok());
    for picture in pictures(taken.collect()) {
        let (path, png) = picture?;
        store::check_destination(&path, job.force, |old| store::holds(old, &png))?;
    }
    let mut stage = progress.stage("saving frames", Unit::Frames, frames.len() as u64);
    for picture in pictures(frames) {
        let (path, png) = picture?;
        store::write_output(&path, &png, job.force)?;
        stage.advance(1)?;
    }
    Ok(())
}

impl Probe {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let job = Job { force: self.force, ..self.input.job(self.output.unwrap_or_default()) };
        let (video, range) = job.open(&progress)?;
        if !self.frames.is_empty() {
            save(chosen(&self.frames, &video, &range)?, &video, &job, &progress)?;
        }
        let facts = VideoFacts::of(&video);
        let length = facts.duration_s.map_or(String::new(), |seconds| format!(", {seconds:.2} s"));
        let sound = if facts.has_audio { "with" } else { "without" };
        let text = format!(
            "{} frames of {} at {:.3} a second{length}, {sound} sound",
            facts.frames,
            video.size(),
            facts.fps
        );
        let mut answer = Printout::new(text, facts)?;
        if self.shots {
            let starts: Vec<usize> = crate::media::shots(&video, range, &progress, |_, _| {})?
                .iter()
                .map(|shot| shot.start)
                .collect();
            answer.text += &format!("\nshots begin at frames {starts:?}");
            answer.json["shots"] = starts.into();
        }
        Ok(answer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::geometry::tests::seeded(64))]

        #[test]
        fn a_range_is_read_only_if_it_rises(first in 0..99_usize, last in 0..99_usize, dash in " ?[-–] ?") {
            let expected = (first <= last).then_some(Frames::Span(first, last));
            prop_assert_eq!(parse_frames(&format!("{first}{dash}{last}")).ok(), expected);
            prop_assert!(parse_frames(&[dash, last.to_string()].concat()).is_err());
        }
    }
}
