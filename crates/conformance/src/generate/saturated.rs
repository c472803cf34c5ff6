//! The benchmark's script: a large, full cluster on which every application wants more.

use yarnsim_model::Resource;

use super::{Kind, properties_xml};
use crate::{Machine, Script};

const NODES: usize = 5000;
/// Containers that fit on a node.
const SLOTS: i64 = 8;
const APPS: usize = 2000;
/// The root has this many queues, and each of them this many leaves.
const FAN_OUT: usize = 10;
/// In seconds, each with one heartbeat from every node and master.
const WARM_UP: usize = 11;
const LAP: usize = 2;
const LAPS: usize = 3;

/// Otherwise at Hadoop's defaults, under which a heartbeat grants at most one such container.
pub fn saturated(kind: Kind) -> Script {
    let mut script = Script::default();
    script.files.insert("yarn-site.xml".to_owned(), properties_xml(&[kind.setting()]));
    script.files.extend(queues(kind));
    for index in 0..NODES {
        let (host, rack) = (format!("n{index}"), format!("/r{}", index / 40));
        script.lines.push(format!("join {host}"));
        script.machines.push(Machine { host, rack, size: Resource::new(1024, 1) * SLOTS, label: None });
    }
    for app in 1..=APPS {
        let queue = format!("root.p{}.q{}", app % (FAN_OUT * FAN_OUT) / FAN_OUT, app % (FAN_OUT * FAN_OUT));
        script.lines.push(format!("submit {app} user{} staff {queue} - 1024,1 - - -", app % 7));
    }
    for second in 0..WARM_UP + LAP * LAPS {
        if second >= WARM_UP && (second - WARM_UP).is_multiple_of(LAP) {
            script.lines.push("stopwatch".to_owned());
        }
        let exit_percent = if second < SLOTS as usize { 0 } else { 10 };
        for node in 0..NODES {
            if node.is_multiple_of(NODES / 10) {
                script.lines.push(format!("time {}", second * 1000 + node * 1000 / NODES));
            }
            script.lines.push(format!("node-beats n{node} 100 {exit_percent}"));
            for app in node * APPS / NODES..(node + 1) * APPS / NODES {
                script.lines.push(format!("master-calls {} 0 ask:20:0:*:1024,1:100:relax:-", app + 1));
            }
        }
    }
    script.lines.push("stopwatch".to_owned());
    script
}

fn queues(kind: Kind) -> Option<(String, String)> {
    let parents = || (0..FAN_OUT).map(|parent| format!("p{parent}"));
    let leaves = |parent: usize| (0..FAN_OUT).map(move |leaf| format!("q{}", parent * FAN_OUT + leaf));
    match kind {
        Kind::Fifo => None,
        Kind::Capacity => {
            let mut properties = Vec::new();
            let mut split = |parent: &str, children: Vec<String>| {
                let key = |rest: &str| format!("yarn.scheduler.capacity.{parent}.{rest}");
                properties.push((key("queues"), children.join(",")));
                let share = (100 / FAN_OUT).to_string();
                properties.extend(children.iter().map(|child| (key(&format!("{child}.capacity")), share.clone())));
            };
            split("root", parents().collect());
            parents().enumerate().for_each(|(index, name)| split(&format!("root.{name}"), leaves(index).collect()));
            Some(("capacity-scheduler.xml".to_owned(), properties_xml(&properties)))
        }
        Kind::Fair => {
            let queue = |name: String, inside: String| format!("<queue name=\"{name}\">{inside}</queue>\n");
            let parent = |(index, name)| queue(name, leaves(index).map(|leaf| queue(leaf, String::new())).collect());
            let tree: String = parents().enumerate().map(parent).collect();
            Some(("fair-scheduler.xml".to_owned(), format!("<allocations>\n{tree}</allocations>")))
        }
    }
}
