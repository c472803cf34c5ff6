//! Counts what a campaign has covered.

use std::collections::BTreeMap;
use std::fmt;

use crate::{ScriptEnd, Transcript};

/// Totals over the scripts compared so far, also by feature and by kind of event.
#[derive(Debug, Default)]
pub struct Coverage {
    pub total: Counts,
    /// Scripts that differ.
    pub differing: usize,
    /// Scripts whose configuration both sides refuse.
    pub invalid: usize,
    /// Scripts that an exception in Hadoop cut short.
    pub crashed: usize,
    /// Steps that came after a difference, and lines that came after an exception in Hadoop.
    pub uncompared: usize,
    pub features: BTreeMap<String, Counts>,
    pub events: BTreeMap<&'static str, usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub scripts: usize,
    pub steps: usize,
    pub grants: usize,
}

impl Coverage {
    /// `matched` is the number of steps before the first difference, if there is one.
    pub fn add(&mut self, recording: &Transcript, matched: Option<usize>) {
        let played = recording.steps().count();
        let steps = matched.unwrap_or(played);
        self.differing += usize::from(matched.is_some());
        self.uncompared += played - steps;
        match recording.ending() {
            ScriptEnd::Complete => {}
            ScriptEnd::Invalid(_) => self.invalid += usize::from(matched.is_none()),
            ScriptEnd::Crash { unplayed, .. } => {
                self.crashed += 1;
                self.uncompared += unplayed;
            }
        }
        let mut grants = 0;
        for (step, facts) in recording.steps().take(steps) {
            let mut words = step.split(' ');
            let call = words.next().unwrap_or_default();
            let facts = facts.split("; ").inspect(|fact| grants += usize::from(fact.starts_with("grant ")));
            let parts = words.filter(|_| call == "allocate").filter_map(part_of_call);
            for event in facts.filter_map(|fact| event(call, fact)).chain(parts).chain(kind_of_call(call)) {
                *self.events.entry(event).or_default() += 1;
            }
        }
        let add = |counts: &mut Counts| {
            *counts =
                Counts { scripts: counts.scripts + 1, steps: counts.steps + steps, grants: counts.grants + grants };
        };
        add(&mut self.total);
        recording.0.features.iter().for_each(|feature| add(self.features.entry(feature.clone()).or_default()));
    }

    /// Whether no script differs, and the schedulers got to decide something.
    pub fn passes(&self) -> bool {
        self.differing == 0 && self.total.grants > 0
    }

    /// One line that says how many scripts differ, and how much matched.
    pub fn summary(&self) -> String {
        let Coverage { total: Counts { scripts, steps, grants }, differing, invalid, crashed, uncompared, .. } = self;
        let count = |event| self.events.get(event).copied().unwrap_or(0);
        let rejections = format!("{} of {} submissions", count("rejected submissions"), count("submissions"));
        let others = format!(
            "both reject {rejections} and refuse the configuration of {invalid} scripts; Hadoop crashes in {crashed}"
        );
        if (*differing, *grants) == (0, 0) {
            return format!("nothing was compared, as {scripts} scripts led to no grant; {others}");
        }
        let share = 100.0 * *steps as f64 / (steps + uncompared).max(1) as f64;
        format!(
            "{differing} of {scripts} scripts differ; {steps} steps ({share:.2}%) and {grants} grants match; {others}"
        )
    }
}

fn kind_of_call(call: &str) -> Option<&'static str> {
    Some(match call {
        "heartbeat" => "node heartbeats",
        "allocate" => "allocate calls",
        "submit" => "submissions",
        "lose" => "nodes lost",
        "kill" => "kills by the client",
        "finish" => "masters unregistered",
        "refresh" => "refreshes",
        "move" => "moves",
        "priority" => "changes of priority",
        "drain" => "nodes drained",
        _ => return None,
    })
}

fn part_of_call(part: &str) -> Option<&'static str> {
    Some(match part.split_once(':')?.0 {
        "ask" if part.contains(":strict:") => "asks that do not relax locality",
        "ask" if !part.ends_with(":-") => "asks for a label",
        "ask" if !part.contains(":*:") => "asks for a host or rack",
        "ask" => "asks for any node",
        "release" => "releases",
        "ban" => "blacklist additions",
        _ => return None,
    })
}

fn event(call: &str, fact: &str) -> Option<&'static str> {
    Some(match fact.split(' ').next()? {
        "grant" => "grants",
        "reservation" if !fact.ends_with('-') => "reservations",
        "end" if fact.ends_with(":-102") => "preemptions",
        "contract" | "strict-contract" => "preemption messages",
        "updated" => "answers with updated nodes",
        "warned" => "preemption warnings",
        "app" if fact.contains("pending") => "attempts held back by a limit",
        "app" if fact.contains("active") && !fact.ends_with(" 1") => "later attempts activated",
        "app" if fact.contains("active") => "first attempts activated",
        "refused" if call == "submit" => "rejected submissions",
        "refused" if call == "allocate" => "refused allocate calls",
        "refused" if call == "refresh" => "refused refreshes",
        "refused" if call == "move" => "refused moves",
        "headroom" | "room" => "headrooms",
        _ => return None,
    })
}

/// Markdown tables.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Feature | Scripts | Steps | Grants |\n| --- | --: | --: | --: |")?;
        for (feature, Counts { scripts, steps, grants }) in &self.features {
            writeln!(f, "| {feature} | {scripts} | {steps} | {grants} |")?;
        }
        writeln!(f, "\n| Event | Count |\n| --- | --: |")?;
        self.events.iter().try_for_each(|(event, count)| writeln!(f, "| {event} | {count} |"))
    }
}
