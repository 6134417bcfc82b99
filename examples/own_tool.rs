//! Gives the planner a tool that measures how bright a frame is.
//!
//! `cargo run --release --example own_tool -- MODEL BASE_URL street.mp4 "the car that comes after dark" out`

use referent::{Engine, Error, Footage, Job, Result, Servers, Settings, Tool};
use serde_json::{Value, json};

struct Brightness;

impl Tool for Brightness {
    fn name(&self) -> &'static str {
        "brightness"
    }

    fn description(&self) -> String {
        "how bright the frame at time_s is, from 0 to 255".into()
    }

    fn schema(&self) -> Value {
        json!({
            "type": "object",
            "properties": { "time_s": { "type": "number" } },
            "required": ["time_s"],
            "additionalProperties": false,
        })
    }

    fn call(&self, arguments: &Value, footage: &Footage) -> Result<String> {
        let time_s = arguments["time_s"].as_f64().ok_or(Error::Input("time_s must be a number.".into()))?;
        let pixels = footage.pixels(footage.frame_at(time_s))?;
        let sum: usize = pixels.iter().map(|&value| usize::from(value)).sum();
        Ok(format!("The brightness is {}.", sum / pixels.len()))
    }
}

fn main() -> Result<()> {
    let Ok([model, base_url, video, sentence, folder]) =
        <[String; 5]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        return Err(Error::Input("give MODEL BASE_URL VIDEO SENTENCE DIR".into()));
    };
    let (mut settings, mut servers) = (Settings::default(), Servers::default());
    (settings.model, servers.base_url) = (model, Some(base_url));
    let mut engine = Engine::new(settings, &servers, &Default::default())?;
    engine.add_tool(Brightness)?;
    println!("{}", engine.segment(&Job::new(video, folder), &sentence)?.status);
    Ok(())
}
