//! Ambari's exports: its `configurations` and `service_config_versions` responses, a blueprint, and what its
//! `configs.py` saves.

use std::collections::BTreeMap;

use crate::json::Object;

/// Each type of configuration, such as `yarn-site`, with the settings of its latest version.
pub(super) fn types(root: Object<'_>) -> Vec<(String, Object<'_>)> {
    // The other groups hold what a few hosts have differently.
    let is_default = |item: &Object| item.text("group_name").is_none_or(|group| group.eq_ignore_ascii_case("default"));
    let items = Vec::from_iter(root.each("items").into_iter().filter(is_default).chain([root]));
    let mut versions = Vec::new();
    for item in items.iter().flat_map(|item| item.each("configurations")).chain(items.iter().copied()) {
        let version = item.integer("version").unwrap_or(None);
        versions.extend(item.text("type").zip(item.object("properties")).map(|typed| (version, typed)));
    }
    versions.sort_by_key(|&(version, _)| version);
    let of_blueprint = root.each("configurations").into_iter().filter(|item| item.value("type").is_none());
    let of_blueprint = of_blueprint.flat_map(|item| item.0).filter_map(|(name, settings)| {
        let settings = Object(settings.as_object()?);
        Some((name.clone(), settings.object("properties").unwrap_or(settings)))
    });
    let untyped = root.object("properties").filter(|_| root.value("type").is_none());
    let all = versions.into_iter().map(|(_, typed)| typed).chain(of_blueprint);
    let all = all.chain(untyped.map(|settings| ("yarn-site".to_owned(), settings)));
    let latest = BTreeMap::from_iter(all.map(|(name, settings)| (name.to_lowercase(), settings)));
    // Ambari puts Spark's major version in the name, as in `spark2-defaults`.
    latest.into_iter().map(|(name, settings)| (name.replace(|c: char| c.is_ascii_digit(), ""), settings)).collect()
}
