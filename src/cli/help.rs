//! Each command's examples, and shell completions.

use clap::{Command, CommandFactory};
use serde_json::json;

use super::{Arguments, Printout};
use crate::Result;

const EXAMPLES: &str = r#"referent segment farm.mp4 "the goat that jumps first" -o out
referent segment frames/ "the two people on the left" --fps 10 --outputs masks -o out
referent segment farm.mp4 "the vet" --serve -o out
referent segment farm.mp4 "the vet" --model NAME --base-url http://localhost:8080/v1 -o out
referent ask farm.mp4 "What does the farmer carry?" --option "a bucket" --option "a lamb" -o out
referent ask farm.mp4 "What is the girl carrying?" --ground -o out
referent locate farm.mp4 "opening a gate" "pouring water" -o out
referent track farm.mp4 --box 0:120,80,260,300 --box 40:400,90,520,310 -o out
referent track farm.mp4 --box 75:120,80,260,300 --from 1:30 --to 1:38 --preset exact -o out
referent run mevis /data/mevis --split valid_u --shard 0/4 -o run
referent run list clips.csv -o run
referent score mevis /data/mevis run
referent view out
referent replay out -o again
referent fix out --pick 1=3
referent fix out --drop 2 --box 40:400,90,520,310
referent fix out --include 1=12:210,140 --exclude 1=12:250,300
referent fix out --box 40:400,90,520,310 --label goat
referent export out --format blur -o redacted.mp4
referent export run --format yolo --every 5 -o dataset
referent export out --format coco -o goat.json
referent export out --format prores --objects 1 --feather 2 -o goat.mov
referent probe farm.mp4 --frames 0,40 -o stills
referent models pull
referent models pull --device cuda
referent cache clear
referent demo -o demo
referent doctor --model NAME --base-url http://localhost:8080/v1
referent mcp ~/Videos
referent completions bash > ~/.local/share/bash-completion/completions/referent
referent completions zsh > ~/.zfunc/_referent
referent completions fish > ~/.config/fish/completions/referent.fish"#;

fn examples(command: &Command) -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().filter(|line| line.split(' ').nth(1) == Some(command.get_name()))
}

pub fn with_examples(command: Command) -> Command {
    command.mut_subcommands(|command| {
        let lines: String = examples(&command).map(|line| format!("\n  {line}")).collect();
        command.after_help(format!("Examples:{lines}"))
    })
}

#[derive(clap::Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Printout> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "referent", &mut script);
        let script = String::from_utf8_lossy(&script);
        Printout::new(script.trim_end().to_owned(), json!({ "script": script }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        let word = regex::Regex::new(r#""[^"]*"|\S+"#).unwrap();
        for command in Arguments::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            assert!(examples(command).next().is_some(), "{command} has no example");
            for example in examples(command) {
                let words =
                    word.find_iter(example).map(|found| found.as_str()).take_while(|word| *word != ">");
                Arguments::command()
                    .try_get_matches_from(words)
                    .unwrap_or_else(|error| panic!("{example}: {error}"));
            }
        }
    }
}
