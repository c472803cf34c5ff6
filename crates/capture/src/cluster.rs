//! What a ResourceManager says of itself: its release, its settings, its queues and its nodes.

use serde_json::{Value, json};
use yarnsim_formats::hadoop::{Configuration, Modelled, read_export};
use yarnsim_model::Settings;
use yarnsim_model::hadoop_version::{HADOOP_VERSION, HadoopVersion};

use crate::answers::{change_text, items, only, text};
use crate::applications::Applications;
use crate::folder::Folder;
use crate::names::Names;
use crate::server::Server;
use crate::settings::{self, CAPACITY, Property};
use crate::{Error, Result, placement};

pub(crate) const API: &str = "/ws/v1/cluster";
pub(crate) const MAX_COMPLETED: &str = "yarn.resourcemanager.max-completed-applications";
const OF_CLIENTS: [&str; 6] = ["mapred.", "mapreduce.", "yarn.app.", "dfs.", "spark.", "tez."];
const NODE_FIELDS: [&str; 8] = [
    "nodeHostName",
    "rack",
    "state",
    "numContainers",
    "usedMemoryMB",
    "availMemoryMB",
    "usedVirtualCores",
    "availableVirtualCores",
];

pub(crate) struct Cluster {
    /// Hadoop's, as in `3.3.6`, without a vendor's suffix. Empty if it is not given in that form.
    pub version: String,
    /// Whole, so it must not be stored.
    site: Configuration,
    /// A `/scheduler-conf` or `/scheduler` response, and its path.
    scheduler: (Value, &'static str),
    nodes: Vec<Value>,
    pub notes: Vec<String>,
}

impl Cluster {
    pub fn fetch(server: &mut Server) -> Result<Cluster> {
        let info = server.json(&format!("{API}/info"), Some("clusterInfo"))?;
        // A standby answers for itself and /conf, and redirects the rest. So this finds the active one.
        let nodes = nodes(server)?;
        let mut notes = Vec::new();
        let site = refusable(server.json("/conf", None))?.and_then(|answer| read_export(&answer, "/conf").ok());
        if site.is_none() {
            notes.push("the ResourceManager does not show its /conf, so Hadoop's defaults apply; add its yarn-site.xml with --conf".to_owned());
        }
        // Only a Capacity scheduler with a configuration store gives its settings.
        let stored = refusable(server.json(&format!("{API}/scheduler-conf"), None))?;
        let scheduler = match stored.filter(|answer| !items(&answer["property"]).is_empty()) {
            Some(answer) => (answer, "/scheduler-conf"),
            None => (server.json(&format!("{API}/scheduler"), None)?, "/scheduler"),
        };
        let numbers = text(&info["hadoopVersion"]).split(['.', '-']).take(3).take_while(|it| it.parse::<u16>().is_ok());
        let version = Some(Vec::from_iter(numbers).join(".")).filter(|it| it.contains('.')).unwrap_or_default();
        Ok(Cluster { version, site: site.unwrap_or_default(), scheduler, nodes, notes })
    }

    /// How many finished applications the ResourceManager remembers.
    pub fn max_completed(&self) -> usize {
        Settings::new([&self.site.conf]).find::<u32>(MAX_COMPLETED).ok().flatten().unwrap_or(1000) as usize
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The text of each configuration file that the cluster has, by its name.
    pub fn conf_files(
        &mut self,
        modelled: &Modelled,
        names: &mut Names,
        applications: &mut Applications,
    ) -> Result<Vec<(&'static str, String)>> {
        let (answer, path) = &mut self.scheduler;
        rename_queues(answer, names);
        let scheduler = read_export(answer, &format!("the ResourceManager's {path}"))?;
        self.notes.extend(scheduler.notices.iter().map(ToString::to_string));
        let mut conf = self.site.conf.clone();
        // Jobs take these from their clients' files, and the ResourceManager's copies would outrank what they recorded.
        conf.retain(|name| !OF_CLIENTS.iter().any(|start| name.starts_with(start)));
        conf.extend(&scheduler.conf);
        if !self.version.is_empty() {
            conf.set(HADOOP_VERSION.name, &self.version, "");
        }
        let mut version = Settings::new([&conf]).get(&HADOOP_VERSION).unwrap_or_default();
        if version < HadoopVersion::V3_4 && yarnsim_formats::hadoop::has_queues_of_3_4(&Settings::new([&conf])) {
            version = HadoopVersion::V3_4;
            conf.set(HADOOP_VERSION.name, version.to_string(), "");
            self.notes.push(format!(
                "the cluster calls itself Hadoop {}, but has the queues of {version}, whose rules therefore apply",
                self.version
            ));
        }
        let used = settings::used(&conf, modelled, names).into_iter();
        let (mut of_capacity, others): (Vec<_>, Vec<_>) =
            used.partition(|property| property.name.starts_with(CAPACITY));
        of_capacity.extend(placement::mappings(&of_capacity, version, applications));
        let finality = |property: &Property| match self.site.finals.contains(&property.name) {
            true => "<final>true</final>".to_owned(),
            false => String::new(),
        };
        let mut files = vec![("yarn-site.xml", settings::xml(&others, finality))];
        if of_capacity.iter().any(|property| property.name.ends_with(".root.queues")) {
            files.push(("capacity-scheduler.xml", settings::xml(&of_capacity, finality)));
        }
        files.extend(scheduler.exported_allocations.map(|(_, text)| ("fair-scheduler.xml", text)));
        Ok(files)
    }

    pub fn write_nodes(&mut self, folder: &mut Folder) -> Result<()> {
        for node in &mut self.nodes {
            change_text(node, "nodeHostName", |host| folder.names.host(host));
            change_text(node, "rack", |rack| folder.names.rack(rack));
        }
        folder.write_json(crate::folder::NODES, &json!({ "nodes": { "node": self.nodes } }))
    }
}

/// `None` if the server has no such page, or will not show it.
fn refusable(answer: Result<Value>) -> Result<Option<Value>> {
    match answer {
        Err(Error::Refused(_)) => Ok(None),
        answer => answer.map(Some),
    }
}

/// The running ones, as a `/nodes` response has them.
fn nodes(server: &mut Server) -> Result<Vec<Value>> {
    let answer = server.json(&format!("{API}/nodes?states=RUNNING"), Some("nodes"))?;
    let mut listed = items(&answer["node"]).to_vec();
    if listed.is_empty() {
        return Err(Error::Failed(format!("{}: no node is running; capture the cluster when one is", server.url())));
    }
    listed.sort_by(|a, b| text(&a["id"]).cmp(text(&b["id"])));
    let has_labels = listed.iter().any(|node| !items(&node["nodeLabels"]).is_empty());
    let labels = if has_labels { refusable(server.json(&format!("{API}/get-node-labels"), None))? } else { None };
    let labels = labels.unwrap_or_default();
    let label = |name: &Value| {
        let info = items(&labels["nodeLabelInfo"]).iter().find(|info| info["name"] == *name);
        let is_shared = info.is_some_and(|info| info["exclusivity"] == false || info["exclusivity"] == "false");
        format!("{}{}", text(name), if is_shared { "(exclusive=false)" } else { "" })
    };
    let kept = listed.iter().zip(1..).map(|(node, number)| {
        let mut kept = only(node, &NODE_FIELDS);
        // It only tells apart the NodeManagers of one host.
        kept["id"] = json!(number);
        kept["totalResource"] = only(&node["totalResource"], &["memory", "vCores"]);
        kept["nodeLabels"] = items(&node["nodeLabels"]).iter().map(label).collect();
        kept
    });
    Ok(kept.collect())
}

/// Fair's queues become an allocation file, which no later step looks into.
fn rename_queues(answer: &mut Value, names: &mut Names) {
    let mut unvisited = Vec::from_iter(answer.pointer_mut("/scheduler/schedulerInfo/rootQueue"));
    while let Some(value) = unvisited.pop() {
        change_text(value, "queueName", |queue| names.queue(queue));
        match value {
            Value::Object(fields) => unvisited.extend(fields.values_mut()),
            Value::Array(items) => unvisited.extend(items),
            _ => {}
        }
    }
}
