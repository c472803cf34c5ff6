//! An application's settings, read and checked as `SparkConf` and YARN's `Client` do.

use std::collections::BTreeMap;

use yarnsim_dag::RunSettings;
use yarnsim_model::failure_rates::FailureRates;
use yarnsim_model::{ConfError, DAY, Key, Millis, Resource, Settings};

use crate::keys::*;
use crate::resources::{self, custom_size};
use crate::values::{self, BYTES, MEBIBYTES, MILLISECONDS, SECONDS};

type Result<T> = std::result::Result<T, ConfError>;

const MOST_CORES: i64 = 100_000;
const MOST_EXECUTORS: u32 = i32::MAX as u32;

/// What a Spark application's settings come to.
#[derive(Clone, Debug)]
pub struct SparkConf {
    /// Whether the driver is the master.
    pub is_cluster_mode: bool,
    pub queue: String,
    pub master_size: Resource,
    pub executor_size: Resource,
    /// How many tasks an executor runs at once.
    pub slots: u32,
    /// How many executors it asks for at first.
    pub initial_executors: u32,
    /// How many must be up before the user's code starts, and how long it waits for them.
    pub required_executors: u32,
    pub required_executors_wait: Millis,
    pub dynamic: Option<DynamicAllocation>,
    pub am_launch: Millis,
    pub executor_launch: Millis,
    pub(crate) client_ms: Millis,
    pub(crate) run: RunSettings,

    pub(crate) priority: Option<i32>,
    pub(crate) max_app_attempts: Option<u32>,
    /// The attempt that Spark takes to be its last.
    pub(crate) last_attempt: u32,
    pub(crate) am_label: Option<String>,
    pub(crate) executor_label: Option<String>,
    pub(crate) heartbeat: Millis,
    pub(crate) first_heartbeat: Millis,
    pub(crate) has_shuffle_service: bool,
    /// Why Spark would refuse to start.
    pub objection: Option<String>,

    /// `None` under FIFO. Otherwise the pools that are not as the default one.
    pub(crate) pools: Option<BTreeMap<String, Pool>>,
    pub(crate) revive_interval: Millis,
    pub(crate) locality: LocalityWaits,
    pub(crate) speculation: Option<Speculation>,
    pub max_task_failures: u32,
    pub(crate) max_stage_attempts: u32,
    pub(crate) max_executor_failures: u32,
    pub(crate) network_timeout: Millis,
}

/// The settings under `spark.dynamicAllocation`.
#[derive(Clone, Copy, Debug)]
pub struct DynamicAllocation {
    pub min: u32,
    pub max: u32,
    pub ratio: f64,
    pub backlog_timeout: Millis,
    pub(crate) sustained_backlog_timeout: Millis,
    pub(crate) idle_timeout: Millis,
    /// For an executor with cached partitions. `Millis::MAX` is never.
    pub(crate) cached_timeout: Millis,
    /// Likewise for one with shuffle output, unless a shuffle service has that.
    pub(crate) shuffle_timeout: Option<Millis>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pool {
    pub weight: u32,
    pub min_share: u32,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalityWaits {
    pub process: Millis,
    pub node: Millis,
    pub rack: Millis,
    pub resets_at_each_launch: bool,
    pub for_shuffles: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Speculation {
    pub interval: Millis,
    pub quantile: f64,
    pub multiplier: f64,
    pub min_time: Millis,
    pub checks_efficiency: bool,
}

impl SparkConf {
    /// From a job's settings.
    pub fn read(settings: &Settings) -> Result<SparkConf> {
        let reader = Reader { settings, version: version(settings)? };
        let is_cluster_mode = reader.choice(&DEPLOY_MODE, ["client", "cluster"])?;
        let has_shuffle_service: bool = settings.get(&SHUFFLE_SERVICE)?;
        let tracks_shuffles = reader.since(&SHUFFLE_TRACKING, (3, 4), [false, true])?;
        let dynamic = settings.get::<bool>(&DYNAMIC)?.then(|| reader.dynamic(has_shuffle_service)).transpose()?;
        let instances: Option<u32> = settings.find(INSTANCES.name)?;
        let initial_executors = match dynamic {
            Some(dynamic) => dynamic.min.max(settings.get(&INITIAL_EXECUTORS)?).max(instances.unwrap_or(0)),
            None => instances.unwrap_or(2),
        };
        let most_executors = dynamic.map_or(MOST_EXECUTORS, |dynamic| dynamic.max);
        if initial_executors > most_executors {
            let key = if dynamic.is_some() { MAX_EXECUTORS } else { INSTANCES };
            return Err(settings
                .error(key.name, format!("it would start with {initial_executors} executors, which is too many")));
        }
        if dynamic.is_none() && initial_executors == 0 {
            return Err(settings.error(INSTANCES.name, "expected at least 1, since dynamic allocation is off"));
        }
        let executor_size = reader.executor_size()? + custom_size(settings, "executor")?;
        let slots = executor_size.vcores() / settings.get_within(&TASK_CPUS, 1..=executor_size.vcores())?;
        let objection = (dynamic.is_some() && !has_shuffle_service && !tracks_shuffles).then(|| {
            format!("Dynamic allocation of executors needs {} or {}.", SHUFFLE_SERVICE.name, SHUFFLE_TRACKING.name)
        });
        let max_executor_failures =
            settings.find(MAX_EXECUTOR_FAILURES.name)?.or(settings.find(OLD_MAX_EXECUTOR_FAILURES.name)?);
        let usual_executors = dynamic.map_or(initial_executors, |dynamic| dynamic.max);
        let heartbeat = reader.time(&HEARTBEAT, MILLISECONDS)?.clamp(1, 300_000);
        let max_app_attempts = settings.find(MAX_APP_ATTEMPTS.name)?;
        let yarns_attempts = settings.find("yarn.resourcemanager.am.max-attempts")?.unwrap_or(2);
        Ok(SparkConf {
            is_cluster_mode,
            queue: settings.get(&QUEUE)?,
            master_size: match is_cluster_mode {
                true => reader.driver_size()? + custom_size(settings, "driver")?,
                false => reader.am_size()? + custom_size(settings, "am")?,
            },
            executor_size,
            slots: slots.min(resources::slots(settings)?) as u32,
            initial_executors,
            required_executors: (f64::from(initial_executors) * settings.get::<f64>(&REGISTERED_RATIO)?.min(1.0)).ceil()
                as u32,
            required_executors_wait: reader.time(&REGISTERED_WAIT, MILLISECONDS)?,
            dynamic,
            am_launch: settings.get_within(&AM_LAUNCH_MS, 0..=DAY)?,
            executor_launch: settings.get_within(&EXECUTOR_LAUNCH_MS, 0..=DAY)?,
            client_ms: settings.get_within(&CLIENT_MS, 0..=DAY)?,
            run: RunSettings {
                stage_kind: "stage",
                warm_up: settings.get_within(&WARM_UP_MS, 0..=DAY)?,
                replication: RunSettings::replication(settings)?,
                failure_rates: FailureRates::read(settings)?,
                resumes: !is_cluster_mode,
            },
            priority: settings.find(PRIORITY.name)?,
            max_app_attempts,
            last_attempt: max_app_attempts.unwrap_or(u32::MAX).min(yarns_attempts),
            am_label: reader.label(&AM_LABEL)?,
            executor_label: reader.label(&EXECUTOR_LABEL)?,
            heartbeat,
            first_heartbeat: reader.time(&FIRST_HEARTBEAT, MILLISECONDS)?.clamp(1, heartbeat),
            has_shuffle_service,
            objection,
            pools: reader.choice(&SCHEDULER_MODE, ["FIFO", "FAIR"])?.then(|| reader.pools()).transpose()?,
            revive_interval: reader.time(&REVIVE_INTERVAL, MILLISECONDS)?.max(1),
            locality: reader.locality()?,
            speculation: settings.get::<bool>(&SPECULATION)?.then(|| reader.speculation()).transpose()?,
            max_task_failures: settings.get::<u32>(&MAX_TASK_FAILURES)?.clamp(1, u8::MAX.into()),
            max_stage_attempts: settings.get(&MAX_STAGE_ATTEMPTS)?,
            max_executor_failures: max_executor_failures.unwrap_or(usual_executors.saturating_mul(2).max(3)),
            network_timeout: reader.time(&NETWORK_TIMEOUT, SECONDS)?,
        })
    }

    /// From the master's process being up until it registers. In cluster mode it first starts the SparkContext.
    pub fn context_ms(&self) -> Millis {
        if self.is_cluster_mode { 500 } else { 0 }
    }

    /// How many executors the application would like while so many tasks wait or run.
    pub fn executors_for(&self, tasks: u32) -> u32 {
        self.dynamic
            .map_or(self.initial_executors, |dynamic| dynamic.need(tasks, self.slots).clamp(dynamic.min, dynamic.max))
    }
}

impl DynamicAllocation {
    #[inline]
    pub(crate) fn need(&self, tasks: u32, slots: u32) -> u32 {
        (f64::from(tasks) * self.ratio / f64::from(slots)).ceil() as u32
    }
}

impl Pool {
    pub const DEFAULT: Pool = Pool { weight: 1, min_share: 0 };
}

fn version(settings: &Settings) -> Result<(u32, u32)> {
    let text: String = settings.get(&VERSION)?;
    let mut numbers = text.split(['.', '-']).map(str::parse::<u32>);
    let version = numbers.next().and_then(|major| major.ok()).zip(numbers.next().unwrap_or(Ok(0)).ok());
    version.ok_or_else(|| settings.error(VERSION.name, "expected a release such as 3.5"))
}

struct Reader<'a> {
    settings: &'a Settings<'a>,
    version: (u32, u32),
}

impl Reader<'_> {
    /// Of a key that has a default.
    fn time(&self, key: &Key, plain_unit: f64) -> Result<Millis> {
        self.time_or(key, plain_unit, 0)
    }

    fn time_or(&self, key: &Key, plain_unit: f64, otherwise: Millis) -> Result<Millis> {
        Ok(values::time(self.settings, key, plain_unit)?.unwrap_or(otherwise))
    }

    fn megabytes(&self, key: &Key) -> Result<Option<i64>> {
        values::size(self.settings, key, MEBIBYTES)
    }

    /// The value of a key whose default changed in this release.
    fn since<T: yarnsim_model::conf::FromSetting>(
        &self,
        key: &Key,
        release: (u32, u32),
        [before, after]: [T; 2],
    ) -> Result<T> {
        Ok(self.settings.find(key.name)?.unwrap_or(if self.version < release { before } else { after }))
    }

    /// Whether the value is the second of the two.
    fn choice(&self, key: &Key, choices @ [first, second]: [&str; 2]) -> Result<bool> {
        let text: String = self.settings.get(key)?;
        let chosen = choices.iter().position(|choice| choice.eq_ignore_ascii_case(&text));
        chosen
            .map(|place| place == 1)
            .ok_or_else(|| self.settings.error(key.name, format!("expected {first} or {second}")))
    }

    fn label(&self, key: &Key) -> Result<Option<String>> {
        Ok(self.settings.find::<String>(key.name)?.filter(|label| !label.is_empty()))
    }

    /// A heap with its overhead.
    fn container(&self, heap: &Key, overheads: &[Key], [factor, least]: [Key; 2], cores: &Key) -> Result<Resource> {
        let heap = self.megabytes(heap)?.unwrap_or(0);
        let usual = (heap as f64 * self.settings.get_within(&factor, 0.0..=1000.0)?) as i64;
        let mut overhead = usual.max(self.megabytes(&least)?.unwrap_or(0));
        for key in overheads {
            overhead = self.megabytes(key)?.unwrap_or(overhead);
        }
        Ok(Resource::new(heap + overhead, self.settings.get_within(cores, 1..=MOST_CORES)?))
    }

    fn am_size(&self) -> Result<Resource> {
        self.container(&AM_MEMORY, &[AM_OVERHEAD], [DRIVER_OVERHEAD_FACTOR, DRIVER_MIN_OVERHEAD], &AM_CORES)
    }

    fn driver_size(&self) -> Result<Resource> {
        let overheads = [OLD_DRIVER_OVERHEAD, DRIVER_OVERHEAD];
        self.container(&DRIVER_MEMORY, &overheads, [DRIVER_OVERHEAD_FACTOR, DRIVER_MIN_OVERHEAD], &DRIVER_CORES)
    }

    fn executor_size(&self) -> Result<Resource> {
        let (overheads, usual) =
            ([OLD_EXECUTOR_OVERHEAD, EXECUTOR_OVERHEAD], [EXECUTOR_OVERHEAD_FACTOR, EXECUTOR_MIN_OVERHEAD]);
        let mut size = self.container(&EXECUTOR_MEMORY, &overheads, usual, &EXECUTOR_CORES)?;
        for (is_used, key, plain_unit) in [(OFF_HEAP, OFF_HEAP_SIZE, BYTES), (IS_PYTHON, PYSPARK_MEMORY, MEBIBYTES)] {
            if self.settings.get(&is_used)? {
                size += Resource::new(values::size(self.settings, &key, plain_unit)?.unwrap_or(0), 0);
            }
        }
        Ok(size)
    }

    fn dynamic(&self, has_shuffle_service: bool) -> Result<DynamicAllocation> {
        let backlog_timeout = self.time(&BACKLOG_TIMEOUT, SECONDS)?;
        let shuffle_timeout = self.time_or(&SHUFFLE_TRACKING_TIMEOUT, MILLISECONDS, Millis::MAX)?;
        Ok(DynamicAllocation {
            min: self.settings.get(&MIN_EXECUTORS)?,
            max: self.settings.get_within(&MAX_EXECUTORS, 1..=MOST_EXECUTORS)?,
            ratio: self.settings.get_within(&ALLOCATION_RATIO, 1e-6..=1.0)?,
            backlog_timeout,
            sustained_backlog_timeout: self.time_or(&SUSTAINED_BACKLOG_TIMEOUT, SECONDS, backlog_timeout)?,
            idle_timeout: self.time(&IDLE_TIMEOUT, SECONDS)?,
            cached_timeout: self.time_or(&CACHED_IDLE_TIMEOUT, SECONDS, Millis::MAX)?,
            shuffle_timeout: (!has_shuffle_service).then_some(shuffle_timeout),
        })
    }

    fn pools(&self) -> Result<BTreeMap<String, Pool>> {
        const PREFIX: &str = "yarnsim.spark.pool.";
        let keys = self.settings.names_under(PREFIX).into_iter();
        let names = keys.filter_map(|key| Some(key.strip_prefix(PREFIX)?.rsplit_once('.')?.0));
        let pool = |name: &str| {
            let [weight, min_share] =
                [POOL_WEIGHT, POOL_MIN_SHARE].map(|key| self.settings.get_at::<u32>(&key, &key.at(&[name])));
            Ok((name.to_owned(), Pool { weight: weight?.max(1), min_share: min_share? }))
        };
        names.map(pool).collect()
    }

    fn locality(&self) -> Result<LocalityWaits> {
        let usual = self.time(&LOCALITY_WAIT, MILLISECONDS)?;
        Ok(LocalityWaits {
            process: self.time_or(&PROCESS_WAIT, MILLISECONDS, usual)?,
            node: self.time_or(&NODE_WAIT, MILLISECONDS, usual)?,
            rack: self.time_or(&RACK_WAIT, MILLISECONDS, usual)?,
            resets_at_each_launch: self.since(&LEGACY_LOCALITY_RESET, (3, 1), [true, false])?,
            for_shuffles: self.settings.get(&REDUCE_LOCALITY)?,
        })
    }

    fn speculation(&self) -> Result<Speculation> {
        Ok(Speculation {
            interval: self.time(&SPECULATION_INTERVAL, MILLISECONDS)?.max(1),
            quantile: self.since(&SPECULATION_QUANTILE, (4, 0), [0.75, 0.9])?,
            multiplier: self.since(&SPECULATION_MULTIPLIER, (4, 0), [1.5, 3.0])?,
            min_time: self.time(&SPECULATION_MIN_TIME, MILLISECONDS)?,
            checks_efficiency: self.since(&SPECULATION_EFFICIENCY, (3, 4), [false, true])?,
        })
    }
}
