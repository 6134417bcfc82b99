//! Makes you the planner: each prompt is printed, and you type the reply. The embedded model does the looking.
//!
//! `cargo run --release --example own_model -- farm.mp4 "the goat that jumps first" out`

use referent::{Content, Engine, Error, Job, Model, Prompt, Response, Result, Settings};

struct Keyboard;

impl Model for Keyboard {
    fn name(&self) -> &str {
        "keyboard"
    }

    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        for turn in &prompt.turns {
            for content in &turn.content {
                if let Content::Text(text) = content {
                    eprintln!("{:?}: {text}", turn.role);
                }
            }
        }
        let line = std::io::stdin().lines().next().ok_or_else(|| Error::failed("nothing more was typed"))?;
        line.map(Response::new).map_err(Error::failed)
    }
}

fn main() -> Result<()> {
    let Ok([video, sentence, folder]) = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        return Err(Error::Input("give VIDEO SENTENCE DIR".into()));
    };
    let mut settings = Settings::default();
    settings.vision_model = Some("embedded".into());
    let engine = Engine::with_model(Keyboard, settings, &Default::default(), &Default::default())?;
    println!("{}", engine.segment(&Job::new(video, folder), &sentence)?.status);
    Ok(())
}
