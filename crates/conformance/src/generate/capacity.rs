//! Random configurations of the Capacity scheduler.

use yarnsim_model::Dice;

use super::{Cluster, Site, Target, properties_xml};

pub fn configure(_: &mut Dice, _: &Cluster, site: &mut Site) {
    let properties = [("root.queues", "a,b"), ("root.a.capacity", "40"), ("root.b.capacity", "60")];
    let properties = properties.map(|(key, value)| (format!("yarn.scheduler.capacity.{key}"), value.to_owned()));
    site.files.insert("capacity-scheduler.xml".to_owned(), properties_xml(&properties));
    site.targets.extend(["a", "b"].map(Target::new));
}
