//! The models that tasks share, each loaded once and only when it is needed.

use std::sync::Arc;

use serde_json::{Value, json};

use super::job::TaskContext;
use super::settings::EMBEDDED;
use super::{Machine, Servers, Settings};
use crate::agent::{EmbeddedPlanner, Examples, JsonPlanner, Planner, Tool, detached};
use crate::audio::Hearing;
use crate::context::{Context, Judge};
use crate::instances::{Clip, Networks};
use crate::judges::FittedJudge;
use crate::judges::ServerJudge;
use crate::kinds::{Kinds, Sentences, head_words};
use crate::llm::{Embedded, Model, ModelClient, Own, PlannerModel, Server};
use crate::progress::Progress;
use crate::prompts::Prompts;
use crate::runtime::fetch::ModelStore;
use crate::runtime::{Device, GRAPHS_DIGEST, Runtime};
use crate::store::{Cache, sha256_hex};
use crate::tools::toolbox;
use crate::vision::Weights;
use crate::{Error, Result, answers, moments};

/// These networks are too small to gain from more threads, and lose on a laptop's slow cores.
const MOST_THREADS: usize = 8;

/// Runs tasks. Make one and keep it: it holds the loaded models, and many threads may use it at once.
pub struct Engine {
    pub(crate) settings: Settings,
    pub(crate) prompts: Arc<Prompts>,
    pub(super) networks: Arc<Networks>,
    pub(super) cache: Cache,
    kinds: Arc<Kinds>,
    judge: Arc<dyn Judge>,
    sentences: Arc<Sentences>,
    /// It also reads the parts of an input, such as the names of landmarks, whichever model plans.
    planner_model: Arc<PlannerModel>,
    pub(crate) hearing: Arc<Hearing>,
    pub(super) planner: Box<dyn Planner>,
    pub(crate) progress: Progress,
    pub(crate) store: ModelStore,
    pub(super) own_tools: Vec<Arc<dyn Tool>>,
    vision: Arc<dyn Model>,
    planner_name: String,
}

/// What a language model may be built from.
pub(super) struct ModelParts<'a> {
    runtime: &'a Runtime,
    cache: &'a Cache,
    prompts: &'a Prompts,
    settings: &'a Settings,
    planner: Arc<PlannerModel>,
}

impl Machine {
    pub(super) fn runtime(&self, device: Device, progress: &Progress) -> Result<Runtime> {
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
        Ok(Runtime {
            store: ModelStore::new(self.folders.models()?, progress.clone()),
            prepared: self.folders.prepared()?,
            device,
            cuda_graphs: device == Device::Cuda,
            threads: self.threads.map_or(cores, usize::from),
            progress: progress.clone(),
        })
    }
}

impl Engine {
    /// Checks the settings. Nothing is downloaded, loaded or contacted until a task needs it.
    pub fn new(settings: Settings, servers: &Servers, machine: &Machine) -> Result<Self> {
        Self::watched(settings, servers, machine, Progress::default())
    }

    /// Like [`new`](Self::new), with `model` in the place of [`Settings::model`]. It also looks at the
    /// pictures, unless [`Settings::vision_model`] names another.
    pub fn with_model(
        model: impl Model + 'static,
        settings: Settings,
        servers: &Servers,
        machine: &Machine,
    ) -> Result<Self> {
        if model.name() == EMBEDDED {
            return Err(Error::input(format!("a model of your own cannot be named {EMBEDDED}")));
        }
        let settings = Settings { model: model.name().to_owned(), ..settings };
        Self::build(settings, servers, machine, Progress::default(), Some(Arc::new(model)))
    }

    pub(crate) fn watched(
        settings: Settings,
        servers: &Servers,
        machine: &Machine,
        progress: Progress,
    ) -> Result<Self> {
        Self::build(settings, servers, machine, progress, None)
    }

    fn build(
        settings: Settings,
        servers: &Servers,
        machine: &Machine,
        progress: Progress,
        own: Option<Arc<dyn Model>>,
    ) -> Result<Self> {
        if settings.model == EMBEDDED && settings.vision_model.is_none() && servers.base_url.is_some() {
            return Err(Error::input("--base-url needs --model, the model's name on that server"));
        }
        Self::with_models(
            settings,
            machine,
            progress,
            |ModelParts { runtime, cache, prompts, settings, planner }| {
                let embedded = Arc::new(Embedded::new(
                    runtime,
                    cache,
                    settings.temperature.unwrap_or(0.0),
                    settings.seed.unwrap_or(0),
                )?);
                let model = |name: &str, for_vision: bool| -> Result<Arc<dyn Model>> {
                    if name == EMBEDDED {
                        return Ok(if for_vision { embedded.clone() } else { planner.clone() });
                    }
                    let reply_form = prompts.source("reply_form.txt").to_owned();
                    if let Some(model) = own.clone().filter(|own| own.name() == name) {
                        return Ok(Arc::new(Own { model, reply_form, progress: runtime.progress.clone() }));
                    }
                    let mut server = servers.settings(name, for_vision, settings)?;
                    server.reply_form = reply_form;
                    Ok(Arc::new(Server::new(server, runtime.progress.clone())?))
                };
                Ok([model(&settings.model, false)?, model(settings.vision_model(), true)?])
            },
        )
    }

    /// `models` gives the planner and the vision model.
    pub(super) fn with_models(
        settings: Settings,
        machine: &Machine,
        progress: Progress,
        models: impl FnOnce(ModelParts) -> Result<[Arc<dyn Model>; 2]>,
    ) -> Result<Self> {
        settings.check()?;
        let prompts = Arc::new(Prompts::load(settings.prompts.as_deref())?);
        toolbox(&prompts, None, &settings.without)?;
        let runtime = machine.runtime(settings.device, &progress)?;
        runtime.check_device()?;
        let cache = machine.folders.cache()?;
        let planner_model = Arc::new(PlannerModel::new(&runtime)?);
        let planner = planner_model.clone();
        let [model, vision] = models(ModelParts {
            runtime: &runtime,
            cache: &cache,
            prompts: &prompts,
            settings: &settings,
            planner,
        })?;
        let (planner_name, examples) =
            (model.name().to_owned(), Examples::parse(prompts.source("plan_examples.tsv"))?);
        let sentences = Arc::new(Sentences::new(&runtime, head_words(prompts.source("nouns.txt"))?));
        let networks =
            Arc::new(Networks::new(&runtime, &cache, (Weights::named(&settings.tracker), settings.preset))?);
        let kinds = Arc::new(Kinds::new(networks.clone(), prompts.clone())?);
        let planner: Box<dyn Planner> = if settings.model == EMBEDDED {
            Box::new(EmbeddedPlanner { model, sentences: sentences.clone(), examples })
        } else {
            Box::new(JsonPlanner { model, examples })
        };
        let judge: Arc<dyn Judge> = if settings.vision_model() == EMBEDDED {
            Arc::new(FittedJudge::new(&runtime, vision.clone())?)
        } else {
            Arc::new(ServerJudge(vision.clone()))
        };
        let hearing = Arc::new(Hearing::new(&runtime, &cache, prompts.clone(), settings.hearing())?);
        if matches!(Weights::named(&settings.tracker), Weights::Folder(_)) {
            networks.sam()?;
        }
        Ok(Self {
            settings,
            prompts,
            networks,
            cache,
            kinds,
            sentences,
            planner_model,
            hearing,
            planner,
            progress,
            store: runtime.store.clone(),
            own_tools: Vec::new(),
            vision,
            judge,
            planner_name,
        })
    }

    /// Offers `tool` to the planner in every later task. That must be a server's model or one of your own.
    /// A task fails with [`Error::Input`] if two of its tools have one name.
    pub fn add_tool(&mut self, tool: impl Tool + 'static) -> Result<()> {
        if self.settings.model == EMBEDDED {
            return Err(Error::input(
                "the embedded planner cannot call a tool of your own; use another model",
            ));
        }
        self.own_tools.push(detached(Arc::new(tool), self.progress.clone()));
        Ok(())
    }

    /// A task's video with its shots.
    pub(super) fn clip(&self, task: &TaskContext) -> Result<Clip> {
        Clip::new(self.networks.clone(), task.video.clone(), task.range.clone())
    }

    /// What the rooms below need for a task about `sentence`.
    pub(super) fn context(&self, task: &TaskContext, sentence: &str) -> Result<Context> {
        let settings = &self.settings;
        Ok(Context {
            clip: task.trace.timed("shots", || self.clip(task))?,
            networks: self.networks.clone(),
            kinds: self.kinds.clone(),
            sentences: self.sentences.clone(),
            planner: self.planner_model.clone(),
            hearing: self.hearing.clone(),
            client: ModelClient {
                trace: task.trace.clone(),
                prompts: self.prompts.clone(),
                budget: settings.budget,
            },
            judge: self.judge.clone(),
            sentence: sentence.trim().to_owned(),
            scratch: task.folder.to_owned(),
            threshold: (!settings.assume_present).then_some(settings.threshold),
            every_frame: settings.every_frame,
        })
    }

    /// Names the prompts, numbers, graphs and weights, so that two runs can be answers to have used the same.
    pub(crate) fn hashes(&self) -> Result<Value> {
        let [detector, embedder] = self.networks.identities()?;
        Ok(json!({
            "referent": env!("CARGO_PKG_VERSION"),
            "prompts": self.prompts.digest(),
            "graphs": GRAPHS_DIGEST,
            "calibration": sha256_hex([include_str!("../calibration.rs"), env!("REFERENT_CODE_KINDS")].concat()),
            "tracker": self.networks.tracker_identity()?,
            "detector": detector,
            "table": self.networks.fitted(),
            "reader": PlannerModel::identity(),
            "moments": moments::Weights::open()?.identity,
            "answers": answers::Weights::open()?.identity,
            "judge": self.judge.identity(),
            "embedder": embedder,
            "planner": self.planner_name,
            "vision": self.vision.name(),
        }))
    }
}
