use yarnsim_model::{Conf, PlacementTarget};

use super::*;

fn read_text(text: &str) -> Result<(Allocations, Vec<String>)> {
    let (site, mut notices) = (Conf::from_iter([("yarn.resource-types", "gpu")]), Vec::new());
    Ok((
        read(&Xml::parse(text, "f.xml")?, &Settings::new([&site]), &mut notices)?,
        notices.iter().map(Notice::to_string).collect(),
    ))
}

fn parse(body: &str) -> Result<(Allocations, Vec<String>)> {
    read_text(&format!("<allocations>\n{body}\n</allocations>"))
}

fn queue(body: &str) -> Result<QueueSettings> {
    Ok(parse(&format!("<queue name='q'>{body}</queue>"))?.0.queues.remove(0).settings)
}

fn maximum(text: &str) -> Option<Resource> {
    let limit = queue(&format!("<maxResources>{text}</maxResources>")).ok()?.max_resources?;
    Some(limit.of(Resource::new(1000, 100)).with_custom([0; 4]))
}

#[test]
fn resources_are_read_in_every_spelling() {
    for text in [
        "500 mb, 25 vcores",
        "25 VCores,500MB,",
        "500.9 mb 25. vcores",
        "vcores = 25, memory-mb=500, gpu=3",
        "50% memory, 25.5 % CPU",
        "memory-mb=50%, vcores=25 %",
    ] {
        assert_eq!(maximum(text), Some(Resource::new(500, 25)), "{text}");
    }
    let gpus = |text: &str| queue(&format!("<maxResources>{text}</maxResources>")).unwrap().max_resources.unwrap();
    assert_eq!(gpus("vcores=25, memory-mb=500, gpu=3").of(Resource::new(1000, 100)).custom()[0], 3);
    assert_eq!(maximum("30%"), Some(Resource::new(300, 30)));
    assert_eq!(maximum("vcores=10%"), Some(Resource::new(1000, 10)));
    assert_eq!(maximum("vcores=10"), Some(Resource::new(i64::MAX, 10)));
    assert_eq!(maximum("memory-mb=10"), Some(Resource::new(10, -1)));
    assert_eq!(queue("<minResources>vcores=10</minResources>").unwrap().min_resources, Resource::new(0, 10));
}

#[test]
fn other_spellings_are_refused() {
    for text in [
        "500 mb",
        "1 gb, 2 vcores",
        "-1 mb, 2 vcores",
        "3000000000 mb, 2 vcores",
        "1 mb, 2 vcores, 3 gpus",
        "50% memory",
        "50% memory, 2 vcores",
        "memory-mb=50%, vcores=2",
        "memory=500",
        "memory-mb=4g",
        "vcores=",
        " ",
    ] {
        assert_eq!(maximum(text), None, "{text}");
    }
}

#[test]
fn queues_are_listed_as_they_close_and_merge_when_declared_twice() {
    let (file, _) = parse(
        "<queue name=' a '><weight>2<!-- was 3 -->.5</weight><pool name='b'/></queue>
         <queue name='c' type='parent'/><queue name='a'><maxRunningApps>4</maxRunningApps></queue>",
    )
    .unwrap();
    let listed: Vec<_> = file.queues.iter().map(|queue| (queue.path.as_str(), queue.is_parent)).collect();
    assert_eq!(listed, [("root.a.b", false), ("root.a", true), ("root.c", true)]);
    assert_eq!((file.queues[1].settings.weight, file.queues[1].settings.max_running_apps), (Some(2.5), Some(4)));
}

#[test]
fn defaults_are_clamped_and_converted() {
    let (file, _) = parse(
        "<queueMaxAMShareDefault>7</queueMaxAMShareDefault><fairSharePreemptionTimeout>5</fairSharePreemptionTimeout>
         <userMaxAppsDefault>junk</userMaxAppsDefault><userMaxAppsDefault>9</userMaxAppsDefault>
         <user name='ann'><maxRunningApps>2</maxRunningApps></user>",
    )
    .unwrap();
    assert_eq!((file.defaults.max_am_share, file.defaults.fair_share_timeout), (Some(1.0), Some(5000)));
    assert_eq!((file.user_max_apps_default, file.user_max_apps["ann"]), (Some(9), 2));
}

#[test]
fn a_refusal_names_the_file_the_line_and_the_cause() {
    let rules = |rules| format!("<queuePlacementPolicy>{rules}</queuePlacementPolicy>");
    for (body, cause) in [
        ("<queue name='a.b'/>".to_owned(), "has a period"),
        ("<queue/>".to_owned(), "needs a name"),
        ("<queue name='root'/><queue name='a'/>".to_owned(), "beside the root"),
        ("<queue name='a'><weight/></queue>".to_owned(), "<weight> has no value"),
        ("<queue name='a'><weight>1,5</weight></queue>".to_owned(), "weight = \"1,5\""),
        ("<queue name='a' type='parent'><maxAMShare>1</maxAMShare></queue>".to_owned(), "only a leaf"),
        ("<defaultQueueSchedulingPolicy>FIFO</defaultQueueSchedulingPolicy>".to_owned(), "only for leaf"),
        (rules(""), "is empty"),
        (rules("<rule name='specified'/>"), "could get past"),
        (rules("<rule name='user'/><rule name='default'/>"), "never reached"),
        (rules("<rule name='primarygroup'/>"), "did you mean \"primaryGroup\""),
        (rules("<rule name='nestedUserQueue'/>"), "needs a <rule>"),
        (rules("<rule name='nestedUserQueue'><rule name='user'/></rule>"), "may not stand inside"),
    ] {
        let refusal = parse(&body).unwrap_err().to_string();
        assert!(refusal.starts_with("f.xml:2: ") && refusal.contains(cause), "{refusal}");
    }
    assert!(read_text("<!DOCTYPE a [<!ENTITY e '1'>]><allocations/>").unwrap_err().problem.contains("DOCTYPE"));
}

#[test]
fn a_nested_rule_chooses_the_parent() {
    let rule = "<rule name='nestedUserQueue'><rule name='default' queue='users'/></rule>";
    let (file, _) = parse(&format!("<queuePlacementPolicy>{rule}</queuePlacementPolicy>")).unwrap();
    assert_eq!(file.placement[0].target, PlacementTarget::User);
    assert_eq!(file.placement[0].parent.as_ref().unwrap().target, PlacementTarget::Queue("users".to_owned()));
}

#[test]
fn what_hadoop_ignores_is_pointed_out() {
    let (_, notices) = parse("<queue name='a'><wieght>2</wieght>\n<minResources>5%</minResources></queue>").unwrap();
    assert_eq!(
        notices,
        [
            "f.xml:2: Hadoop ignores <wieght> here; did you mean <weight>?",
            "f.xml:3: Hadoop ignores a percentage in <minResources>"
        ]
    );
}
