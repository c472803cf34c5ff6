use yarnsim_formats::hadoop::{Modelled, parse_conf, parse_job_conf};
use yarnsim_model::Conf;

use crate::*;

fn values(conf: &Conf) -> Vec<(&str, &str)> {
    conf.iter().map(|(key, entry)| (key, entry.value.as_str())).collect()
}

fn including(body: &str) -> String {
    format!("<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>\n{body}</configuration>")
}

#[test]
fn properties_read_as_in_hadoop() {
    let conf = parse_conf(
        "<configuration>
           <property name='attribute' value='1'/>
           <property><name>\n twice \n</name><value>1</value></property>
           <property><name>twice</name><value> 2<!-- note --><![CDATA[<]]></value><description>d</description></property>
           <property><name>attribute</name><value/></property>
           <property><name>fixed</name><value>1</value><final>true</final></property>
           <property><name>fixed</name><value>2</value></property>
           <property><name>mapreduce.job.reduces</name><value>1</value></property>
           <property><name>mapred.reduce.tasks</name><value>2</value></property>
         </configuration>",
        "a.xml",
    )
    .unwrap();
    assert_eq!(values(&conf), [("attribute", "1"), ("fixed", "1"), ("mapreduce.job.reduces", "2"), ("twice", " 2<")]);
    assert_eq!(conf.entry("attribute").unwrap().origin, "a.xml:2");
}

#[test]
fn later_layers_win() {
    let files = Files::new();
    let fixed = "<property><name>fixed</name><value>file</value><final>true</final></property>";
    files.write("site.xml", xml(&[("a", "file"), ("b", "file"), ("c", "file"), ("d", "file")]));
    files.write("final.xml", including(fixed));
    let mut plan = files.plan(
        "conf = ['site.xml', 'final.xml']
         hadoop = { b = 'table', c = 'table', d = 'table' }
         [[jobs]]
         inherited = { a = 'old', old = 'old' }
         hadoop = { c = 'job', d = 'job', fixed = 'job' }",
    );
    let scenario = plan.define("d", "flag").load(&[]).unwrap().scenario;
    let settings = scenario.job_settings(&scenario.jobs[0]);
    let winners = ["old", "a", "b", "c", "d", "fixed"].map(|key| settings.text(key).unwrap().unwrap());
    assert_eq!(winners, ["old", "file", "table", "job", "flag", "file"]);
    assert_eq!(scenario.cluster_settings().text("c").unwrap().unwrap(), "table");
}

#[test]
fn includes_are_spliced_in_and_fall_back() {
    let files = Files::new();
    files.write("parts/a.xml", xml(&[("a", "included"), ("b", "included")]));
    let body = "<xi:include href='parts/a.xml'><xi:fallback><property name='unused' value='1'/></xi:fallback></xi:include>
                <xi:include href='gone.xml'><xi:fallback><property name='b' value='fallback'/></xi:fallback></xi:include>";
    files.write("site.xml", including(body));
    let loaded = files.load("conf = 'site.xml'");
    assert_eq!(values(&loaded.scenario.site), [("a", "included"), ("b", "fallback")]);
    assert_has(&loaded.resolved(), "parts/a.xml\" = \"sha256:");
}

#[test]
fn includes_that_cannot_be_followed_are_refused() {
    let files = Files::new();
    for (href, message) in [
        ("gone.xml", "site.xml:2: cannot include \"gone.xml\": there is no such file"),
        ("http://example.invalid/a.xml", "only local files are read"),
        ("site.xml", "do the files include each other?"),
        (".", "expected a regular file"),
    ] {
        files.write("site.xml", including(&format!("<xi:include href='{href}'/>")));
        assert_has(&files.refusal("conf = 'site.xml'"), message);
    }
}

#[test]
fn a_jobs_own_settings_are_told_from_its_clusters() {
    let conf = parse_job_conf(
        "<configuration>
           <property><name>a</name><value>1</value><source>mapred-site.xml</source><source>job.xml</source></property>
           <property><name>b</name><value>2</value><source>programmatically</source><source>job.xml</source></property>
         </configuration>",
        "job_conf.xml",
        &Modelled::default(),
    )
    .unwrap();
    assert_eq!((values(&conf.inherited), values(&conf.own)), (vec![("a", "1")], vec![("b", "2")]));
}
