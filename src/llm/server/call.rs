//! One call: attempts, waits and steps down, until a reply or the deadline.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Context;
use backon::{BackoffBuilder, ExponentialBuilder};

use super::body;
use super::dialect::{Dialect, Sent};
use super::refusal::{Objection, Refusal, error_in};
use super::transport::{Breakdown, HttpResponse};
use super::{Server, address, completion, room};
use crate::llm::{Prompt, Response};
use crate::{Error, Result};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// An address that has never given a completion is more likely mistyped or not started than restarting.
/// It gets this many tries, and no new one after this long.
const FIRST_TRIES: u32 = 3;
const FIRST_PATIENCE: Duration = Duration::from_secs(8);
const LONGEST_QUOTE: usize = 300;

/// How an attempt ended, short of an error that ends the call. A `cause` follows "the model server".
enum Outcome {
    Replied(Response),
    Rephrase {
        cause: String,
        dialect: Dialect,
    },
    /// The server says, as model servers do, that it is loading or has too much to do.
    Busy {
        cause: String,
        wait: Option<Duration>,
    },
    Faulty {
        cause: String,
        wait: Option<Duration>,
    },
}

impl Server {
    pub(super) async fn call(&self, request: &Prompt) -> Result<Response> {
        let started = Instant::now();
        let time_left = || self.settings.deadline.saturating_sub(started.elapsed());
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(self.settings.first_backoff.min(LONGEST_BACKOFF))
            .with_max_delay(LONGEST_BACKOFF)
            .with_jitter()
            .without_max_times()
            .build();
        let request = Arc::new(body::portable(request, &self.settings.reply_form)?);
        let mut dialect = *self.dialect();
        let (mut body, mut sent) = self.write(&request, dialect).await?;
        let (mut attempts, mut faults) = (0, 0);
        let (mut last_cause, mut cut_off) = (None, None);
        loop {
            attempts += 1;
            let timeout = self.settings.timeout.min(time_left());
            let outcome = match (self.transport.post(&body, timeout, &self.progress).await, last_cause) {
                (Ok(response), _) => self.judge(&response, dialect, &sent)?,
                // The deadline cut this attempt short, so the one before tells more.
                (Err(Breakdown::Stalled), Some(cause)) if time_left().is_zero() => {
                    return Err(self.gave_up(cause, attempts));
                }
                (Err(breakdown), _) => self.judge_breakdown(breakdown)?,
            };
            if let Outcome::Faulty { cause, wait } = &outcome
                && !self.has_completed.load(Ordering::Relaxed)
            {
                faults += 1;
                if faults >= FIRST_TRIES
                    || wait.unwrap_or_default() >= FIRST_PATIENCE.saturating_sub(started.elapsed())
                {
                    return Err(self.failure(&format!(
                        "{cause}, and has given no completion yet; start it, or check --base-url"
                    )));
                }
            }
            last_cause = Some(match outcome {
                Outcome::Replied(mut reply) => {
                    // Only now: steps that led nowhere say nothing about the server.
                    self.remember(&dialect, &sent);
                    self.has_completed.store(true, Ordering::Relaxed);
                    if !room::was_spent_on_reasoning(&reply) {
                        return Ok(room::charged(reply, cut_off));
                    }
                    reply.uncounted_tokens = reply.completion_tokens.is_none().then_some(sent.room.into());
                    match room::grown(&reply, dialect, &sent, self.settings.max_output_tokens.is_some()) {
                        Ok(roomier) => dialect = roomier,
                        Err(cause) => {
                            reply.failure = reply.text.is_empty().then_some(cause);
                            return Ok(room::charged(reply, cut_off));
                        }
                    }
                    let cause = format!("spent all {} tokens on reasoning", sent.room);
                    self.progress.say(&self.about(&format!("{cause}; asking again with more room")));
                    cut_off = Some(room::charged(reply, cut_off));
                    (body, sent) = self.write(&request, dialect).await?;
                    cause
                }
                Outcome::Rephrase { cause, dialect: next } => {
                    dialect = next;
                    (body, sent) = self.write(&request, dialect).await?;
                    cause
                }
                Outcome::Busy { cause, wait: asked } | Outcome::Faulty { cause, wait: asked } => {
                    let wait = backoff.next().max(asked).unwrap_or(LONGEST_BACKOFF);
                    if wait >= time_left() {
                        let asked = asked
                            .map(|asked| format!(", and asks for a wait of {:.1} s", asked.as_secs_f64()));
                        return Err(self.gave_up(cause + &asked.unwrap_or_default(), attempts));
                    }
                    self.progress
                        .say(&self.about(&format!("{cause}; trying again in {:.1} s", wait.as_secs_f64())));
                    tokio::time::sleep(wait).await;
                    cause
                }
            });
        }
    }

    async fn write(&self, request: &Arc<Prompt>, dialect: Dialect) -> Result<(Vec<u8>, Sent)> {
        let (request, settings) = (Arc::clone(request), self.settings.clone());
        let is_openai = self.transport.endpoint.host_str() == Some(address::OPENAI_HOST);
        tokio::task::spawn_blocking(move || body::write(&request, &settings, &dialect, is_openai))
            .await
            .context("writing a request for the model server")?
    }

    fn judge(&self, response: &HttpResponse, dialect: Dialect, sent: &Sent) -> Result<Outcome> {
        let HttpResponse { status, headers, body } = response;
        if (300..400).contains(status) {
            return Err(self.failure(&format!(
                "redirects the request (HTTP {status}); give its final address as --base-url"
            )));
        }
        if *status >= 400 || error_in(body).is_some() {
            return self.judge_refusal(&Refusal::read(*status, headers, body), dialect, sent);
        }
        let Some(mut reply) = completion::read(body, self.settings.prices) else {
            return Ok(Outcome::Faulty {
                cause: "sent something that is not a chat completion".into(),
                wait: None,
            });
        };
        if completion::ollama_dropped_input(body, sent) {
            self.say_once("seems to have dropped the start of a request; restart Ollama with a larger OLLAMA_CONTEXT_LENGTH");
        }
        reply.text = self.secrets.scrub(&reply.text);
        reply.reasoning = reply.reasoning.map(|reasoning| self.secrets.scrub(&reasoning));
        reply.failure = reply.failure.map(|cause| cause + &self.quote(&reply.text));
        Ok(Outcome::Replied(reply))
    }

    fn judge_refusal(&self, refusal: &Refusal, dialect: Dialect, sent: &Sent) -> Result<Outcome> {
        let cause = format!("answered HTTP {}{}", refusal.status, self.quote(&refusal.message));
        let is_affordable =
            refusal.about_credit().is_some_and(|credit| dialect.meeting(credit, sent).is_some());
        if let Some(advice) = refusal.dead_end().filter(|_| !is_affordable) {
            return Err(self.failure(&format!("{cause}; {advice}")));
        }
        let objections = refusal.objections();
        if let Some(dialect) = objections.iter().find_map(|&objection| dialect.meeting(objection, sent)) {
            return Ok(Outcome::Rephrase { cause, dialect });
        }
        let advice = match objections.first() {
            Some(Objection::Images | Objection::ImageCount(_)) if !sent.images.is_empty() => {
                "; it takes no images for this model, so add --vision-model embedded"
            }
            Some(Objection::Size | Objection::SizeWithReply) => {
                "; the request cannot be made smaller, so raise the server's limit or use another model"
            }
            _ if refusal.is_busy() => return Ok(Outcome::Busy { cause, wait: refusal.wait }),
            _ if refusal.is_passing() => return Ok(Outcome::Faulty { cause, wait: refusal.wait }),
            _ if matches!(refusal.status, 404 | 405) => "; check --model and --base-url",
            _ => "",
        };
        Err(self.failure(&format!("{cause}{advice}")))
    }

    fn judge_breakdown(&self, breakdown: Breakdown) -> Result<Outcome> {
        if let Some(local) = &self.settings.local {
            local.check_alive()?;
        }
        let cause = match breakdown {
            Breakdown::Unreachable(cause) => format!("cannot be reached{}", self.quote(&cause)),
            Breakdown::Cut(cause) => format!("broke the connection{}", self.quote(&cause)),
            Breakdown::Stalled => "did not answer in time (--timeout)".to_owned(),
            Breakdown::Oversized(limit) => {
                return Err(self.failure(&format!("sent a reply of more than {limit}")));
            }
        };
        Ok(Outcome::Faulty { cause, wait: None })
    }

    /// Keeps a dialect that worked, and says where it falls short of what was asked for.
    fn remember(&self, worked: &Dialect, sent: &Sent) {
        self.dialect().learn(worked);
        let hoped = Dialect::hoped_for(&self.settings);
        if worked.temperature != hoped.temperature {
            self.say_once("refuses the temperature, so it uses its own");
        }
        if worked.seed != hoped.seed {
            self.say_once("refuses the seed, so its replies may differ between runs");
        }
        if worked.sends_effort != hoped.sends_effort {
            self.say_once("refuses --reasoning-effort, so it uses its own");
        }
        if worked.reasoning_tokens < hoped.reasoning_tokens {
            self.say_once(&format!("leaves room for {} tokens of reasoning", worked.reasoning_tokens));
        }
        if worked.max_image_side < hoped.max_image_side {
            self.say_once(&format!(
                "is sent images of at most {} px, so that requests fit",
                worked.max_image_side
            ));
        }
        if sent.images_left_out > 0 {
            self.say_once(&format!(
                "is sent at most {} of a request's images; the rest are left out",
                worked.max_images
            ));
        }
    }

    /// Someone else's words in brackets, on one short line. Scrubbed before they are cut, lest half a key remain.
    fn quote(&self, words: &str) -> String {
        let scrubbed = self.secrets.scrub(words);
        let words =
            scrubbed.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        let line: String = words.collect::<Vec<_>>().join(" ").chars().take(LONGEST_QUOTE).collect();
        if line.is_empty() { line } else { format!(" ({line})") }
    }

    fn gave_up(&self, cause: String, attempts: u32) -> Error {
        let deadline = self.settings.deadline.as_secs_f64();
        self.failure(&format!("{cause}; gave up at attempt {attempts}, as a call may take {deadline} s"))
    }

    fn failure(&self, what: &str) -> Error {
        Error::failed(self.about(what))
    }
}
