//! The models that tasks share, each loaded once and only when it is needed.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::settings::EMBEDDED;
use super::{Machine, Servers, Settings, Tool};
use crate::agent::{Bank, Free, Guided, Planner};
use crate::llm::own::{Model, Own};
use crate::llm::{Embedded, LanguageModel, Server};
use crate::perception::{Perception, head_words};
use crate::progress::{Progress, Watch};
use crate::prompts::Prompts;
use crate::runtime::fetch::ModelStore;
use crate::runtime::{Device, Runtime, graphs_digest};
use crate::store::Cache;
use crate::tools::{Eyes, toolbox};
use crate::vision::Weights;
use crate::{Error, Result};

/// These networks are too small to gain from more threads, and lose on a laptop's slow cores.
const MOST_THREADS: usize = 8;

/// Runs tasks. Make one and keep it: it holds the loaded models, and many threads may use it at once.
pub struct Engine {
    pub(crate) settings: Settings,
    pub(crate) prompts: Arc<Prompts>,
    pub(super) perception: Perception,
    pub(super) planner: Box<dyn Planner>,
    pub(crate) progress: Progress,
    pub(super) own_tools: Vec<Arc<dyn Tool>>,
    vision: Arc<dyn LanguageModel>,
    planner_name: String,
}

/// What a language model may be built from.
pub(super) struct Materials<'a> {
    runtime: &'a Runtime,
    cache: &'a Cache,
    prompts: &'a Prompts,
    settings: &'a Settings,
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
        Self::with_models(settings, machine, progress, |Materials { runtime, cache, prompts, settings }| {
            let embedded = Arc::new(Embedded::new(
                runtime,
                cache,
                settings.temperature.unwrap_or(0.0),
                settings.seed.unwrap_or(0),
            )?);
            let model = |name: &str, for_vision: bool| -> Result<Arc<dyn LanguageModel>> {
                if name == EMBEDDED {
                    return Ok(embedded.clone());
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
        })
    }

    /// `models` gives the planner and the vision model.
    pub(super) fn with_models(
        settings: Settings,
        machine: &Machine,
        progress: Progress,
        models: impl FnOnce(Materials) -> Result<[Arc<dyn LanguageModel>; 2]>,
    ) -> Result<Self> {
        settings.check()?;
        let prompts = Arc::new(Prompts::load(settings.prompts.as_deref())?);
        toolbox(&prompts, &settings.without)?;
        let runtime = machine.runtime(settings.device, &progress)?;
        runtime.check_device()?;
        let cache = machine.folders.cache()?;
        let [model, vision] =
            models(Materials { runtime: &runtime, cache: &cache, prompts: &prompts, settings: &settings })?;
        let (planner_name, bank) =
            (model.name().to_owned(), Bank::parse(prompts.source("plan_examples.tsv"))?);
        let planner: Box<dyn Planner> = if settings.model == EMBEDDED {
            Box::new(Guided::new(model, bank, head_words(prompts.source("nouns.txt"))?, runtime.lasting()))
        } else {
            Box::new(Free { model, bank })
        };
        let perception = Perception::new(
            &runtime,
            &cache,
            prompts.clone(),
            (Weights::named(&settings.tracker), settings.preset),
        )
        .with_ears(settings.ears())?;
        if matches!(Weights::named(&settings.tracker), Weights::Folder(_)) {
            perception.sam()?;
        }
        Ok(Self {
            settings,
            prompts,
            perception,
            planner,
            progress,
            own_tools: Vec::new(),
            vision,
            planner_name,
        })
    }

    pub(super) fn eyes(&self) -> Eyes<'_> {
        if self.settings.vision_model() == EMBEDDED {
            Eyes::Small(&*self.vision)
        } else {
            Eyes::Strong(&*self.vision)
        }
    }

    /// Names the prompts, graphs and weights, so that two runs can be told to have used the same.
    pub(crate) fn hashes(&self) -> Result<Value> {
        let [detector, embedder] = self.perception.identities()?;
        Ok(json!({
            "referent": env!("CARGO_PKG_VERSION"),
            "prompts": self.prompts.digest(),
            "graphs": graphs_digest(),
            "tracker": self.perception.tracker_identity()?,
            "detector": detector,
            "embedder": embedder,
            "planner": self.planner_name,
            "vision": self.vision.name(),
        }))
    }
}

/// Runs `work` to its end on a thread of its own, so that the caller may itself be inside a runtime.
pub(super) fn block_on<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());
    let runtime =
        RUNTIME.as_ref().map_err(|cause| Error::failed(format!("cannot start a thread: {cause}")))?;
    let watch = Watch::current();
    std::thread::scope(|scope| {
        scope
            .spawn(|| watch.over(|| runtime.block_on(work)))
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
