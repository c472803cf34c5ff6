//! Which settings the simulation uses. The others may be secrets, so they reach neither a run nor its folder.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use yarnsim_model::conf::current_name;
use yarnsim_model::{Conf, ConfError, JobSpec, Scenario, Settings};

use super::Modelled;
use super::ineffective::{affects_scheduling, is_checked};
use super::java_options::{heap_options, is_java_options, references};

/// Stands for the value of a key whose name alone is needed.
const NOT_STORED: &str = "(not stored)";

/// The modelled keys, and what they refer to with `${...}`.
pub(crate) struct UsedSettings<'m> {
    modelled: &'m Modelled,
    referred: HashSet<String>,
    /// These count only as far as they set the size of a heap.
    referred_by_java_options: HashSet<String>,
}

impl UsedSettings<'_> {
    pub fn new(modelled: &Modelled) -> UsedSettings<'_> {
        UsedSettings { modelled, referred: HashSet::new(), referred_by_java_options: HashSet::new() }
    }

    /// Follows the references in one stack of layers, given from the weakest.
    pub fn follow(&mut self, layers: &[&Conf]) {
        self.follow_from(&self.referring(layers), layers);
    }

    /// Follows the cluster's references, and then those of each job, whose own keys can change where they lead.
    pub fn follow_jobs<'a>(&mut self, site: &Conf, overrides: &Conf, jobs: impl Iterator<Item = &'a JobSpec>) {
        let of_cluster = self.referring(&[site, overrides]);
        self.follow_from(&of_cluster, &[site, overrides]);
        let mut seen = HashSet::new();
        let mut previous = None;
        for job in jobs {
            let layers = [&job.inherited, &job.hadoop].map(Arc::as_ptr);
            if previous.replace(layers) != Some(layers) && seen.insert(layers) {
                let names = &of_cluster | &self.referring(&[&job.inherited, &job.hadoop]);
                self.follow_from(&names, &[&job.inherited, site, &job.hadoop, overrides]);
            }
        }
    }

    fn referring<'a>(&self, layers: &[&'a Conf]) -> BTreeSet<&'a str> {
        let entries = layers.iter().flat_map(|layer| layer.iter());
        entries.filter(|(name, entry)| entry.value.contains("${") && self.is_read(name)).map(|(name, _)| name).collect()
    }

    fn follow_from(&mut self, names: &BTreeSet<&str>, layers: &[&Conf]) {
        let settings = Settings::new(layers.iter().copied());
        let (options, others): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| is_java_options(name));
        self.referred.extend(others.into_iter().flat_map(|name| settings.references(name)));

        let (mut unvisited, mut visited) = (Vec::from_iter(options.into_iter().map(str::to_owned)), HashSet::new());
        while let Some(name) = unvisited.pop() {
            let Some(entry) = settings.entry(&name).filter(|_| visited.insert(name.clone())) else { continue };
            let text = heap_options(&entry.value);
            for span in references(&text) {
                // A name can itself be made of references, as in `${options.${kind}}`.
                let (name, parts) = expand(&text[span.start + 2..span.end - 1], layers);
                self.referred.extend(parts);
                let target = name.and_then(|name| expand(&format!("${{{name}}}"), &[]).1.into_iter().next());
                self.referred_by_java_options.extend(target.clone());
                unvisited.extend(target);
            }
        }
    }

    /// The names that a used setting refers to, whether or not they are set.
    pub fn referred(&self) -> impl Iterator<Item = &str> {
        self.referred.union(&self.referred_by_java_options).map(String::as_str)
    }

    fn is_read(&self, name: &str) -> bool {
        !name.starts_with("env.") && (self.modelled.contains(name) || (is_checked(name) && affects_scheduling(name)))
    }

    /// As much of a setting's value as is used.
    pub fn used_part(&self, name: &str, value: &str) -> Option<String> {
        let name = current_name(name);
        if self.referred.contains(name) || (!is_java_options(name) && self.is_read(name)) {
            return Some(value.to_owned());
        }
        (is_java_options(name) || self.referred_by_java_options.contains(name)).then(|| heap_options(value))
    }

    /// The layer with only the values that are used. Every name stays, so that [`trim_job`] knows what was set.
    pub fn trim(&self, conf: &Conf) -> Conf {
        self.trim_keeping(conf, |_| true)
    }

    /// Like [`Self::trim`], but an unused name stays only if a repeat of the run may need it for a notice.
    pub fn trim_for_storage(&self, conf: &Conf) -> Conf {
        self.trim_keeping(conf, is_checked)
    }

    fn trim_keeping(&self, conf: &Conf, keeps_name: fn(&str) -> bool) -> Conf {
        let mut trimmed = Conf::default();
        for (name, entry) in conf.iter() {
            let value = self.used_part(name, &entry.value).or_else(|| keeps_name(name).then(|| NOT_STORED.to_owned()));
            value.into_iter().for_each(|value| trimmed.set(name, value, &entry.origin));
        }
        trimmed
    }

    /// Jobs that shared a layer still do.
    pub fn trim_jobs<'a>(&self, jobs: impl Iterator<Item = &'a mut JobSpec>) {
        // Each original is kept, so that no other layer takes its address.
        let mut trimmed = HashMap::<*const Conf, [Arc<Conf>; 2]>::new();
        for layer in jobs.flat_map(|job| [&mut job.inherited, &mut job.hadoop]).filter(|layer| !layer.is_empty()) {
            let [_, kept] = trimmed.entry(Arc::as_ptr(layer)).or_insert_with(|| {
                let kept = self.trim_for_storage(layer);
                [layer.clone(), if kept == **layer { layer.clone() } else { Arc::new(kept) }]
            });
            *layer = kept.clone();
        }
    }
}

/// Takes from a job that a client has sent to a running cluster the settings that the simulation does not use.
///
/// Its references are expanded now. A repeat reads the cluster's files whole and its own environment, so a reference
/// that it would expand otherwise is refused. An unknown name stays as it is, as in Hadoop.
pub fn trim_job(job: &mut JobSpec, cluster: &Scenario, modelled: &Modelled) -> Result<(), ConfError> {
    let mut used = UsedSettings::new(modelled);
    used.follow(&[&job.inherited, &cluster.site, &job.hadoop, &cluster.overrides]);
    used.trim_jobs([&mut *job].into_iter());
    let (inherited, own) = (job.inherited.clone(), job.hadoop.clone());
    let layers = [&*inherited, &cluster.site, &own, &cluster.overrides];
    for (trimmed, expanded) in [(&inherited, &mut job.inherited), (&own, &mut job.hadoop)] {
        if trimmed.iter().any(|(_, entry)| entry.value.contains("${")) {
            *expanded = Arc::new(with_references_expanded(trimmed, &layers, "the job")?);
        }
    }
    Ok(())
}

/// What a client has `sent` to a running cluster, such that a repeat reads the same. `sender` is for a message.
pub(crate) fn with_references_expanded(sent: &Conf, layers: &[&Conf], sender: &str) -> Result<Conf, ConfError> {
    let mut expanded = sent.clone();
    for (name, entry) in sent.iter().filter(|(_, entry)| entry.value.contains("${")) {
        let is_whole = |text: &String| !text.contains(NOT_STORED) && !text.contains("${env.");
        let problem =
            format!("this refers to a value that the cluster does not use, and has not kept; set it in {sender}");
        let text = expand(&entry.value, layers).0.filter(is_whole);
        expanded.set(name, text.ok_or_else(|| Settings::new([sent]).error(name, problem))?, &entry.origin);
    }
    Ok(expanded)
}

/// As much of a setting as is safe to show, if nothing is known of what refers to it.
pub fn shown_value(name: &str, value: &str, modelled: &Modelled) -> Option<String> {
    UsedSettings::new(modelled).used_part(name, value)
}

/// The text with its references expanded, or `None` if they form a loop; and the names that they led to.
fn expand(text: &str, layers: &[&Conf]) -> (Option<String>, Vec<String>) {
    // No reference can name a key that holds a space.
    const KEY: &str = "the text";
    let holder = Conf::from_iter([(KEY, text)]);
    let settings = Settings::new(layers.iter().copied().chain([&holder]));
    (settings.text(KEY).ok().flatten(), settings.references(KEY))
}
