//! Nodes that come and go, live and replayed.

use yarnsim_model::Recording;

use crate::agreement::{assert_close_times, assert_same_decisions};
use crate::support::{live, max_speed, replayed, scenario};

const BURSTS: &str = r#"
    jobs = [
        { name = "first", maps = 40, reduces = 1, map_time = "50s" },
        { name = "second", submit = "4m", maps = 20, reduces = 0, map_time = "50s" },
    ]
    actions = [{ at = "1m", kind = "drain", node = "node-2", timeout = "30s" }]
    [[nodes]]
    count = 2
    [[nodes]]
    price = 1
    autoscale = { max = 5, cooldown_period = "20s", startup_delay = "15s" }
    spot = { reclaim_rate = 6, replace_after = "20s" }
"#;

#[tokio::test]
async fn a_live_cluster_scales_and_drains_as_its_replay_does() {
    let scenario = scenario(BURSTS);
    let (live, replayed) = (live(&scenario, max_speed()).await, replayed(&scenario));
    assert_same_decisions(&live, &replayed);
    assert_close_times(&live, &replayed);
    let sizes = |run: &Recording| {
        let end = replayed.jobs[1].finish();
        let mut sizes = Vec::from_iter(run.nodes.iter().filter(|it| Some(it.at) < end).map(|it| it.nodes));
        sizes.dedup();
        sizes
    };
    assert_eq!(sizes(&live), sizes(&replayed));
    assert!(sizes(&live).len() > 5, "{:?}", sizes(&live));
}
