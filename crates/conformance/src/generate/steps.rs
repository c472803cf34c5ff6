//! What happens in a script: nodes beat, come and go; applications arrive, ask, release and end; time passes.

use std::fmt::Write;

use rand::Rng;
use yarnsim_model::{KeyedRng, Resource};

use super::{Action, Cluster, Site, pick};
use crate::step::Size;

const LINES: usize = 1000;

/// The tendencies of one script, so that scripts differ in kind and not only in detail.
struct ScriptStyle {
    /// How many applications the script tries to keep in the cluster.
    apps: usize,
    /// The most containers in one ask.
    largest_ask: u32,
    /// The chance that a key names hosts and racks, and that it asks for large containers.
    local: f64,
    large: f64,
    start_percent: u32,
    exit_percents: &'static [u32],
    longest_pause: u64,
    /// Scales the chance of faults: lost nodes, dead masters, blacklists and invalid calls.
    fault_weight: f64,
}

struct App {
    id: usize,
    keys: Vec<Key>,
    banned: Vec<String>,
    has_asked: bool,
}

#[derive(Clone)]
struct Key {
    name: String,
    size: Resource,
    style: Style,
    label: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Anywhere,
    NearData,
    OnlyRacks,
    OnlyHosts,
}

struct StepGenerator<'a> {
    rng: KeyedRng,
    cluster: &'a Cluster,
    site: &'a Site,
    script_style: ScriptStyle,
    lines: Vec<String>,
    now: u64,
    /// By machine.
    up: Vec<bool>,
    turn: usize,
    exit_percent: u32,
    submitted: usize,
    refreshed: usize,
    /// Those that the script has not ended. Some were rejected or have failed, which it cannot know.
    apps: Vec<App>,
}

pub fn random(mut rng: KeyedRng, cluster: &Cluster, site: &Site) -> Vec<String> {
    let patient = site.preempts && rng.random_bool(0.8);
    let script_style = ScriptStyle {
        apps: pick(&mut rng, &[2, 4, 6, 8, 12]),
        largest_ask: pick(&mut rng, &[4, 12, 30, 80]),
        local: pick(&mut rng, &[0.0, 0.3, 0.6, 1.0]),
        large: pick(&mut rng, &[0.0, 0.1, 0.3, 0.6]),
        start_percent: pick(&mut rng, &[100, 100, 80, 40]),
        exit_percents: if patient { &[0, 0, 2, 10, 50] } else { &[3, 20, 40, 60, 90] },
        longest_pause: if patient { pick(&mut rng, &[1000, 4000]) } else { pick(&mut rng, &[300, 1000, 2000]) },
        fault_weight: pick(&mut rng, &[0.0, 0.3, 1.0, 2.0]),
    };
    let (lines, apps, up) = (Vec::new(), Vec::new(), vec![false; cluster.machines.len()]);
    let generator = StepGenerator {
        rng,
        cluster,
        site,
        script_style,
        lines,
        now: 0,
        up,
        turn: 0,
        exit_percent: 0,
        submitted: 0,
        refreshed: 0,
        apps,
    };
    generator.write()
}

impl StepGenerator<'_> {
    fn write(mut self) -> Vec<String> {
        if self.chance(0.1) {
            self.submit();
        }
        for index in 0..self.up.len() {
            if index == 0 || !self.fault_chance(0.1) {
                self.join_or_lose(index);
            }
        }
        for line in 0..LINES {
            if line % 100 == 0 {
                self.exit_percent = pick(&mut self.rng, self.script_style.exit_percents);
            }
            match self.rng.random_range(0..100) {
                _ if self.apps.is_empty() => self.submit(),
                0..2 if !self.site.actions.is_empty() => self.act(),
                0..55 => self.heartbeat(),
                55..84 => self.call(),
                84..94 => self.pause(),
                94..98 if self.apps.len() < self.script_style.apps => self.submit(),
                98 => self.end_app(),
                99 if self.fault_chance(0.5) => self.fault(),
                _ => self.heartbeat(),
            }
        }
        self.lines
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn fault_chance(&mut self, probability: f64) -> bool {
        self.chance(probability * self.script_style.fault_weight)
    }

    fn pause(&mut self) {
        self.now += match self.rng.random_range(0..4) {
            // Round steps land on the very millisecond of timers.
            0 => 500 - self.now % 500,
            _ => self.rng.random_range(1..=self.script_style.longest_pause),
        };
        self.lines.push(format!("time {}", self.now));
    }

    fn heartbeat(&mut self) {
        self.turn += if self.chance(0.9) { 1 } else { self.rng.random_range(0..self.up.len()) };
        let index = self.turn % self.up.len();
        if self.up[index] {
            let host = &self.cluster.machines[index].host;
            self.lines.push(format!("node-beats {host} {} {}", self.script_style.start_percent, self.exit_percent));
        } else if self.chance(0.05) {
            self.join_or_lose(index);
        }
    }

    fn join_or_lose(&mut self, index: usize) {
        self.up[index] ^= true;
        let verb = if self.up[index] { "join" } else { "lose" };
        self.lines.push(format!("{verb} {}", self.cluster.machines[index].host));
    }

    fn fault(&mut self) {
        if self.chance(0.4) {
            let index = self.rng.random_range(0..self.up.len());
            self.join_or_lose(index);
        } else {
            let status = pick(&mut self.rng, &[1, 1, 1, 0, 137, -100, -101, -103, -104, -105, -106]);
            let app = self.apps[self.rng.random_range(0..self.apps.len())].id;
            self.lines.push(format!("master-crashes {app} {status}"));
        }
    }

    fn act(&mut self) {
        let app = self.apps[self.rng.random_range(0..self.apps.len())].id;
        let line = match pick(&mut self.rng, &self.site.actions) {
            Action::Refresh => {
                let Some(file) = self.site.refreshes.get(self.refreshed) else { return };
                self.refreshed += 1;
                format!("refresh {file}")
            }
            Action::Move => format!("move {app} {}", pick(&mut self.rng, &self.site.targets).queue),
            Action::Priority => format!("priority {app} {}", self.rng.random_range(0..8)),
            Action::Drain => {
                let verb = pick(&mut self.rng, &["drain", "recommission"]);
                // The first node stays in service, so that the largest container never comes to nothing.
                format!("{verb} {}", pick(&mut self.rng, &self.cluster.machines[1..]).host)
            }
        };
        self.lines.push(line);
    }

    fn end_app(&mut self) {
        let app = self.apps.remove(self.rng.random_range(0..self.apps.len())).id;
        if self.chance(0.75) {
            self.lines.push(format!("master-finishes {app}"));
        }
        // This reaches the application that has not started. One that has just finished ignores it.
        self.lines.push(format!("kill {app}"));
    }

    fn submit(&mut self) {
        self.submitted += 1;
        let (mut user, mut target) =
            (pick(&mut self.rng, &self.cluster.users), pick(&mut self.rng, &self.site.targets));
        if let Some(submitters) = self.site.submitters.get(&target.queue)
            && self.chance(0.8)
        {
            user = pick(&mut self.rng, submitters);
        }
        if self.fault_chance(0.02) {
            target.queue = pick(&mut self.rng, &["default", "nowhere", "root", "root.no.where"]).to_owned();
        }
        let priority = if self.chance(0.4) { self.rng.random_range(0..8).to_string() } else { "-".to_owned() };
        let master = if self.chance(0.08) { "-".to_owned() } else { Size(self.size(0.05)).to_string() };
        let (master_label, label) = (self.label(&target.labels, 0.15), self.label(&target.labels, 0.2));
        let attempts = pick(&mut self.rng, &["-", "-", "-", "1", "2", "3", "9"]);
        self.lines.push(format!(
            "submit {} {} {} {} {priority} {master} {master_label} {label} {attempts}",
            self.submitted,
            user.name,
            user.groups.join(","),
            target.queue
        ));
        let keys = (0..self.rng.random_range(1..=3)).map(|_| self.key(&target.labels)).collect();
        self.apps.push(App { id: self.submitted, keys, banned: Vec::new(), has_asked: false });
    }

    fn key(&mut self, labels: &[String]) -> Key {
        let (priority, request_id) =
            (pick(&mut self.rng, &[20, 20, 10, 5, 1, 0]), pick(&mut self.rng, &[0, 0, 0, 1, 2]));
        let style = match self.chance(self.script_style.local) {
            true if self.chance(0.15) => pick(&mut self.rng, &[Style::OnlyRacks, Style::OnlyHosts]),
            true => Style::NearData,
            false => Style::Anywhere,
        };
        Key {
            name: format!("{priority}:{request_id}"),
            size: self.size(self.script_style.large),
            style,
            label: self.label(labels, 0.4),
        }
    }

    /// Mostly one that the queue may use, or none.
    fn label(&mut self, usual: &[String], probability: f64) -> String {
        if !self.cluster.labels.is_empty() && self.fault_chance(0.03) {
            pick(&mut self.rng, &self.cluster.labels).name
        } else if !usual.is_empty() && self.chance(probability) {
            pick(&mut self.rng, usual)
        } else {
            "-".to_owned()
        }
    }

    fn size(&mut self, large: f64) -> Resource {
        let Cluster { minimum, maximum, machines, .. } = self.cluster;
        let largest = machines.iter().map(|machine| machine.size).fold(*minimum, Resource::max_each).min_each(*maximum);
        if self.fault_chance(0.008) {
            return largest + pick(&mut self.rng, &[Resource::new(1, 0), Resource::new(0, 1)]);
        }
        let most =
            if self.chance(large) { largest } else { Resource::new(2048, 2).max_each(*minimum).min_each(largest) };
        let memory_mb = self.rng.random_range(1..=most.memory_mb());
        let memory_mb =
            if self.chance(0.6) { (memory_mb - memory_mb % 512).max(512.min(most.memory_mb())) } else { memory_mb };
        let vcores = if self.chance(0.5) { 1 } else { self.rng.random_range(0..=most.vcores()) };
        let custom = largest.custom().map(|most| match most > 0 && self.chance(0.35) {
            true => self.rng.random_range(1..=most.min(3)),
            false => 0,
        });
        Resource::new(memory_mb, vcores).with_custom(custom)
    }

    fn call(&mut self) {
        let index = self.rng.random_range(0..self.apps.len());
        let release_percent = if self.chance(0.1) { pick(&mut self.rng, &[10, 30, 100]) } else { 0 };
        let mut line = format!("master-calls {} {release_percent}", self.apps[index].id);
        for slot in 0..self.apps[index].keys.len() {
            if self.chance(if self.apps[index].has_asked { 0.25 } else { 0.8 }) {
                if self.chance(0.03) {
                    self.apps[index].keys[slot].size = self.size(self.script_style.large);
                }
                let mut key = self.apps[index].keys[slot].clone();
                if self.fault_chance(0.01) {
                    key = self.key(&[]);
                }
                self.ask(&key, &mut line);
            }
        }
        self.apps[index].has_asked = true;
        if self.fault_chance(0.02) {
            let machine = pick(&mut self.rng, &self.cluster.machines);
            let place = if self.chance(0.8) { machine.host } else { machine.rack };
            _ = write!(line, " ban:{place}");
            self.apps[index].banned.push(place);
        } else if self.chance(0.1)
            && let Some(place) = self.apps[index].banned.pop()
        {
            _ = write!(line, " unban:{place}");
        }
        self.lines.push(line);
    }

    /// Rows as a real client would count them, now and then with one left out.
    fn ask(&mut self, Key { name, size, style, label }: &Key, line: &mut String) {
        let count = if self.chance(0.08) { 0 } else { self.rng.random_range(1..=self.script_style.largest_ask) };
        let mut rows: Vec<(String, u32, bool, &str)> = Vec::new();
        let places = if *style == Style::Anywhere { 0 } else { self.rng.random_range(1..=5) };
        for _ in 0..places {
            let (machine, wanted) = (pick(&mut self.rng, &self.cluster.machines), self.rng.random_range(0..=count));
            if *style != Style::OnlyRacks {
                rows.push((machine.host, if self.site.one_per_host { wanted.min(1) } else { wanted }, true, "-"));
            }
            match rows.iter_mut().find(|row| row.0 == machine.rack) {
                Some(row) => row.1 = (row.1 + wanted).min(count),
                None => rows.push((machine.rack, wanted, *style != Style::OnlyHosts, "-")),
            }
        }
        let any = ("*".to_owned(), count, matches!(style, Style::Anywhere | Style::NearData), label.as_str());
        rows.insert(if self.chance(0.5) { 0 } else { rows.len() }, any);
        for (place, count, relax, label) in rows {
            if !self.fault_chance(0.02) {
                let locality = if relax { "relax" } else { "strict" };
                _ = write!(line, " ask:{name}:{place}:{}:{count}:{locality}:{label}", Size(*size));
            }
        }
    }
}
