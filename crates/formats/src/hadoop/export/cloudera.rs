//! Cloudera Manager's cluster templates, alone or in a CDP blueprint, and its export of a deployment.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use yarnsim_model::conf::current_name;

use super::Export;
use crate::hadoop::properties::Properties;
use crate::hadoop::spark_defaults;
use crate::json::{Object, scalar};
use crate::xml::Xml;

/// The starts of the types of service that have settings which a simulation reads.
const SERVICES: [&str; 5] = ["CORE_SETTINGS", "HDFS", "YARN", "TEZ", "SPARK"];
const CAPACITY_FILE: &str = "resourcemanager_capacity_scheduler_configuration";
const ALLOCATION_FILE: &str = "resourcemanager_fair_scheduler_configuration";
const RESOURCE_POOLS: &str = "yarn_fs_scheduled_allocations";

pub(super) fn services(root: Object<'_>) -> Result<Option<Vec<Object<'_>>>, String> {
    let cluster = match root.each("clusters").as_slice() {
        [] => root.object("blueprint").unwrap_or(root),
        [only] => *only,
        all => return Err(format!("holds {} clusters; export the template of one", all.len())),
    };
    let services = cluster.each("services");
    Ok(services.iter().any(|service| service_type(*service).is_some()).then_some(services))
}

fn service_type(service: Object) -> Option<String> {
    service.text("serviceType").or_else(|| service.text("type")).map(|name| name.to_uppercase())
}

/// The items of a service, and then those of its groups of roles.
fn items(service: Object<'_>) -> Vec<Object<'_>> {
    let groups = [vec![service], service.each("roleConfigGroups")].concat();
    let holders = groups.into_iter().flat_map(|group| [Some(group), group.object("config")]).flatten();
    let holders = holders.flat_map(|holder| [vec![holder], holder.each("roleTypeConfigs")].concat());
    holders.flat_map(|holder| ["serviceConfigs", "configs", "items"].map(|list| holder.each(list)).concat()).collect()
}

impl Export<'_> {
    pub(super) fn add_cloudera(&mut self, root: Object, services: &[Object]) -> Result<(), String> {
        let template = root.object("blueprint").unwrap_or(root);
        let variables = template.object("instantiator").map(|it| it.each("variables")).unwrap_or_default();
        let variables: HashMap<_, _> =
            variables.iter().filter_map(|variable| variable.text("name").zip(variable.text("value"))).collect();
        let value = |item: Object| match item.text("variable") {
            Some(variable) => variables.get(&variable).cloned(),
            None => item.value("value").and_then(scalar),
        };
        let is_read = |service: &&Object| {
            service_type(**service).is_some_and(|name| SERVICES.iter().any(|start| name.starts_with(start)))
        };
        let items = services.iter().filter(is_read).flat_map(|service| items(*service));
        let items = items.filter_map(|item| item.text("name").zip(value(item)));
        // A safety valve outranks every named setting.
        let (valves, named): (Vec<_>, Vec<_>) = items.partition(|(name, _)| name.ends_with("_safety_valve"));
        self.add_named(named)?;
        for (name, text) in valves {
            if name.contains(spark_defaults::FILE_NAME) {
                spark_defaults::properties(&text).into_iter().for_each(|(_, name, value)| self.set(&name, value));
            } else if text.contains("<property") {
                self.add_xml(&name, &format!("<configuration>{text}</configuration>"))?;
            }
        }
        self.note("holds only what was changed from Cloudera Manager's defaults; Hadoop's stand in for those");
        Ok(())
    }

    /// Cloudera Manager calls most settings by Hadoop's key, or an older one, with `_` for each `.` and `-`.
    fn add_named(&mut self, items: Vec<(String, String)>) -> Result<(), String> {
        let modelled = [yarnsim_world::modelled_keys().as_slice(), crate::keys::ALL].concat();
        let keys: HashMap<_, _> = modelled.iter().map(|key| (key.name.replace(['.', '-'], "_"), key.name)).collect();
        let mut earlier = BTreeMap::new();
        for (name, value) in items {
            let dotted = name.replace('_', ".");
            let renamed = Some(current_name(&dotted)).filter(|&current| current != dotted);
            let key = keys.get(&name).copied().or(renamed).or(name.contains('.').then_some(&name));
            match (name.as_str(), key) {
                (CAPACITY_FILE, _) => self.add_xml(&name, value.trim())?,
                (ALLOCATION_FILE, _) => self.set_allocations(value.trim().to_owned()),
                (RESOURCE_POOLS, _) => self.note(
                    "has dynamic resource pools, which are not read; give --conf the fair-scheduler.xml in the \
                     ResourceManager's process folder too",
                ),
                (_, Some(key)) => {
                    if earlier.insert(key.to_owned(), value.clone()).is_some_and(|earlier| earlier != value) {
                        self.note(format!("has role groups that differ in {key}; the last one's applies to all"));
                    }
                    self.set(key, value);
                }
                (_, None) => {}
            }
        }
        Ok(())
    }

    fn add_xml(&mut self, item: &str, text: &str) -> Result<(), String> {
        let xml = Xml::parse(text, item).map_err(|error| error.to_string())?;
        let file = Path::new(if item == CAPACITY_FILE { "capacity-scheduler.xml" } else { "" });
        for mut property in Properties::of(&xml, None, &|_| true).map_err(|error| error.to_string())?.list {
            property.origin = self.path.display().to_string();
            self.configuration.set_from(file, property);
        }
        Ok(())
    }
}
