//! Random configurations of the Fair scheduler.

use yarnsim_model::Dice;

use super::{Cluster, Site, Target};

pub fn configure(_: &mut Dice, _: &Cluster, site: &mut Site) {
    let xml = r#"<allocations><queue name="a"/><queue name="b"><weight>2</weight></queue></allocations>"#;
    site.files.insert("fair-scheduler.xml".to_owned(), xml.to_owned());
    site.targets.extend(["a", "b"].map(Target::new));
}
