//! `probe`: what is understood of a video.

use std::path::PathBuf;

use clap::Args;

use super::Answer;
use super::tasks::Input;
use crate::progress::Progress;
use crate::store::FileContext;
use crate::tasks::VideoFacts;
use crate::{Error, Result};

#[derive(Args)]
pub struct Probe {
    #[command(flatten)]
    input: Input,
    /// Frames to save as they are displayed, such as 0,7,9
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "output")]
    frames: Vec<usize>,
    /// The folder for the saved frames
    #[arg(long, short, value_name = "DIR", requires = "frames")]
    output: Option<PathBuf>,
    /// Also find the cuts, which reads every frame
    #[arg(long)]
    shots: bool,
}

impl Probe {
    pub fn run(self, progress: Progress) -> Result<Answer> {
        let job = self.input.job(self.output.unwrap_or_default());
        let (video, range) = job.open(&progress)?;
        if let Some(frame) = self.frames.iter().find(|&&frame| frame >= video.frame_count()) {
            return Err(Error::in_file(
                &job.video,
                format!("there is no frame {frame}; the last is {}", video.frame_count() - 1),
            ));
        }
        if job
            .folder
            .canonicalize()
            .is_ok_and(|folder| job.video.canonicalize().is_ok_and(|video| video == folder))
        {
            return Err(Error::in_file(&job.folder, "this is the input; save the frames in another folder"));
        }
        for frame in video.read(self.frames) {
            let frame = frame?;
            let path = job.folder.join(format!("{:05}.png", frame.index));
            std::fs::create_dir_all(&job.folder).writing(&job.folder)?;
            frame.image.save(&path).writing(&path)?;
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
        let mut answer = Answer::new(text, facts)?;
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
