//! The tools of the agent, one a file, and the workspace that they share.

mod ask;
mod audio;
mod coarse_search;
mod confirm;
mod exhibit;
mod fine_search;
mod finish;
mod identify;
mod segment;
mod sightings;
mod spans;
mod workspace;

pub use crate::instances::{MOST_OBJECTS, Masks};
pub use ask::{Evidence, Inquiry, toolbox as ask_toolbox};
pub use audio::AUDIO;
pub use confirm::confirm;
pub use identify::{Judged, Verdict};
pub use segment::{Segmented, make_masks};
pub use spans::{Sense, Span, report, spans};
pub use workspace::{Context, Eyes, Workspace};

use crate::agent::Toolbox;
use crate::prompts::Prompts;
use crate::{Error, Result};

/// The tools that the agent can do without.
const OPTIONAL: [&str; 7] =
    ["audio", "coarse_search", "fine_search", "locate", "count", "compare", "inspect"];

pub fn toolbox<'a>(prompts: &Prompts, without: &[String]) -> Result<Toolbox<Workspace<'a>>> {
    if let Some(name) = without.iter().find(|name| !OPTIONAL.contains(&name.as_str())) {
        return Err(Error::input(format!(
            "cannot do without {name}: the optional tools are {}",
            OPTIONAL.join(", ")
        )));
    }
    let mut toolbox = Toolbox::default();
    toolbox.add(audio::Audio, prompts, without)?;
    toolbox.add(coarse_search::CoarseSearch, prompts, without)?;
    toolbox.add(fine_search::FineSearch, prompts, without)?;
    toolbox.add(identify::Identify, prompts, without)?;
    toolbox.add(segment::Segment, prompts, without)?;
    toolbox.add(finish::Finish, prompts, without)?;
    Ok(toolbox)
}
