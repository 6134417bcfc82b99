//! Segments a video, shows each step, and gives up after ten minutes.
//!
//! `cargo run --release --example watch -- farm.mp4 "the goat that jumps first" out`

use std::time::Duration;

use referent::{Engine, Error, Event, Job, Settings, Watch};

fn main() -> referent::Result<()> {
    let Ok([video, sentence, folder]) = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
    else {
        return Err(Error::Input("give VIDEO SENTENCE DIR".into()));
    };
    let engine = Engine::new(Settings::default(), &Default::default(), &Default::default())?;

    let mut job = Job::new(video, folder);
    job.watch = Watch::new(|event| match event {
        Event::Said(line) => eprintln!("{line}"),
        Event::Advanced { stage, done, total, .. } if done == total => eprintln!("{stage}: done"),
        _ => {}
    });
    let watch = job.watch.clone();
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(600));
        watch.cancel();
    });

    match engine.segment(&job, &sentence) {
        Ok(outcome) => {
            println!("{}", outcome.status);
            for object in &outcome.objects {
                println!("{} {}: on {} frames", object.id, object.label, object.boxes.len());
            }
        }
        // The engine could go on to another job.
        Err(Error::Interrupted) => println!("cancelled"),
        Err(error) => return Err(error),
    }
    Ok(())
}
