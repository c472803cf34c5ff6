//! Random configurations, under which the books must balance and skipping heartbeats must change nothing.

use std::sync::Arc;

use rand::Rng;
use yarnsim_model::{Conf, KeyedRng, Label, Outcome, ResourceType};

use super::with;
use crate::random::{pick, scenario, seeds};
use crate::support::check;

type Choices<'a> = &'a [(&'a str, &'a [&'a str])];

const TREE: &str = ".root.queues=a,p,auto .root.a.capacity=30 .root.p.capacity=50 .root.auto.capacity=20 \
                    .root.p.queues=b,c .root.p.b.capacity=3w .root.p.c.capacity=1w \
                    .root.auto.auto-queue-creation-v2.enabled=true .queue-mappings=u:%user:auto.%user";
const EAGER_PREEMPTION: &str = ".user-limit-factor=-1 yarn.resourcemanager.scheduler.monitor.enable=true \
                                yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round=1 \
                                yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=1000";
const LABEL: &str = ".root.a.accessible-node-labels.x.capacity=100";

const SCHEDULER_CHOICES: Choices = &[
    (".resource-calculator", &["DominantResourceCalculator"]),
    (".maximum-am-resource-percent", &["0.3", "0.5"]),
    (".minimum-user-limit-percent", &["20", "50"]),
    (".user.max-parallel-apps", &["2", "3"]),
    (".node-locality-delay", &["-1", "2"]),
    (".rack-locality-additional-delay", &["0", "3"]),
    (".rack-locality-full-reset", &["false"]),
    (".per-node-heartbeat.maximum-container-assignments", &["-1", "2"]),
    (".per-node-heartbeat.maximum-offswitch-assignments", &["4"]),
    (".reservations-continue-look-all-nodes", &["false"]),
    (".schedule-asynchronously.enable", &["true", "false"]),
    (".root.ordering-policy", &["priority-utilization"]),
    (".root.p.priority", &["1"]),
    (".root.p.maximum-capacity", &["70"]),
    (".root.a.default-node-label-expression", &["x"]),
    ("yarn.resourcemanager.scheduler.monitor.enable", &["true"]),
];
const PREEMPTION_CHOICES: Choices = &[
    ("monitoring_interval", &["700", "1000"]),
    ("max_wait_before_kill", &["0", "2000"]),
    ("total_preemption_per_round", &["0.5"]),
    ("natural_termination_factor", &["1"]),
];
/// What vendors switch on.
const VENDOR_CHOICES: Choices = &[
    ("yarnsim.hadoop-version", &["3.3", "3.5"]),
    (".lazy-preemption-enabled", &["true"]),
    (".multi-node-placement-enabled", &["true"]),
    (".skip-allocate-on-nodes-with-reserved-containers", &["true"]),
    (".legacy-queue-mode.enabled", &["false"]),
    (".ordering-policy.priority-utilization.underutilized-preemption.enabled", &["true"]),
    ("yarn.resourcemanager.monitor.capacity.preemption.intra-queue-preemption.enabled", &["true"]),
    ("yarn.resourcemanager.monitor.capacity.preemption.select_based_on_reserved_containers", &["true"]),
];
/// Every version takes these queues.
const PERCENT_TREE: &str = ".root.queues=a,b .root.a.capacity=30 .root.b.capacity=70 \
                            .multi-node-sorting.policy.names=default .multi-node-sorting.policy=default \
                            .multi-node-sorting.policy.default.class=ResourceUsageMultiNodeLookupPolicy \
                            .resource-calculator=DominantResourceCalculator yarn.resource-types=gpu";
const LEAF_CHOICES: Choices = &[
    ("user-limit-factor", &["2", "10", "-1"]),
    ("maximum-capacity", &["80"]),
    ("max-parallel-apps", &["2"]),
    ("ordering-policy", &["fair"]),
    ("ordering-policy.fair.enable-size-based-weight", &["true"]),
    ("user-settings.ads.weight", &["0.5"]),
];

fn some_of(rng: &mut KeyedRng, prefix: &str, choices: Choices) -> String {
    let setting = |&(key, values): &(&str, &[&str])| {
        rng.random_bool(0.45).then(|| format!(" {prefix}{key}={}", pick(rng, values)))
    };
    choices.iter().filter_map(setting).collect()
}

#[test]
fn random_runs_under_capacity_keep_their_books_and_repeat() {
    let (mut jobs, mut succeeded, mut preempted) = (0, 0, 0);
    for seed in seeds(60) {
        let rng = &mut KeyedRng::new(seed).named("capacity");
        // With one queue, its users meet often.
        let queues = pick(rng, &[&["a", "b", "root.p.c", "default"][..], &["a", "b"], &["b"]]);
        let mut scenario = scenario(seed, Conf::default(), queues);
        let mut settings = TREE.to_owned() + &some_of(rng, "", SCHEDULER_CHOICES);
        settings += &some_of(rng, "yarn.resourcemanager.monitor.capacity.preemption.", PREEMPTION_CHOICES);
        for leaf in [".root.a.", ".root.p.b.", ".root.p.c."] {
            settings += &some_of(rng, leaf, LEAF_CHOICES);
        }
        if seed % 3 == 0 {
            settings = format!("{settings} {EAGER_PREEMPTION}");
        }
        if rng.random_bool(0.3) && scenario.nodes.len() > 2 {
            let label = Label { name: "x".to_owned(), exclusive: rng.random() };
            scenario.nodes.iter_mut().skip(1).step_by(3).for_each(|node| node.label = Some(label.clone()));
            settings = format!("{settings} {LABEL}");
        } else {
            settings += " .root.a.default-node-label-expression=";
        }
        let (_, run) = check(&with(&scenario, &settings));
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
        preempted += run.jobs.iter().map(|job| job.app.usage.preempted_containers).sum::<u64>();
    }
    assert!(succeeded * 2 > jobs && preempted > 0, "{succeeded} of {jobs} jobs succeed, with {preempted} preemptions");
}

#[test]
fn so_do_those_with_gpus_and_with_what_vendors_switch_on() {
    let (mut jobs, mut succeeded, mut preempted) = (0, 0, 0);
    for seed in seeds(40) {
        let rng = &mut KeyedRng::new(seed).named("vendors");
        let mut scenario = scenario(seed, Conf::default(), &["a", "b"]);
        for node in &mut scenario.nodes {
            node.capacity = node.capacity.with(ResourceType::Custom(0), pick(rng, &[1, 2, 4]));
        }
        for job in scenario.jobs.iter_mut().step_by(2).map(Arc::make_mut) {
            Arc::make_mut(&mut job.hadoop).set("mapreduce.map.resource.gpu", "1", "test");
        }
        let settings = format!("{PERCENT_TREE} {EAGER_PREEMPTION}{}", some_of(rng, "", VENDOR_CHOICES));
        println!("seed {seed}: {settings}");
        let (_, run) = check(&with(&scenario, &settings));
        jobs += run.jobs.len();
        succeeded += run.jobs.iter().filter(|job| job.app.outcome == Outcome::Succeeded).count();
        preempted += run.jobs.iter().map(|job| job.app.usage.preempted_containers).sum::<u64>();
    }
    assert!(succeeded * 2 > jobs && preempted > 0, "{succeeded} of {jobs} jobs succeed, with {preempted} preemptions");
}
