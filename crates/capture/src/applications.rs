//! The ResourceManager's list of applications, fetched in pages and added to what a folder already has.

use std::collections::BTreeMap;

use serde_json::Value;
use yarnsim_model::{ClusterStamp, Time};

use crate::Result;
use crate::answers::{change_text, items, number, only, text};
use crate::cluster::API;
use crate::names::Names;
use crate::server::Server;

const PAGE: usize = 500;
const FIELDS: [&str; 18] = [
    "id",
    "user",
    "name",
    "queue",
    "state",
    "finalStatus",
    "applicationType",
    "applicationTags",
    "priority",
    "startedTime",
    "launchTime",
    "finishedTime",
    "elapsedTime",
    "amHostHttpAddress",
    "memorySeconds",
    "vcoreSeconds",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
];

/// By the two numbers of their ids, and so in order of submission.
#[derive(Default)]
pub(crate) struct Applications(BTreeMap<(u64, u32), Value>);

impl Applications {
    /// `on_page` is told how many there are so far.
    ///
    /// The API has no offset and no order. So a range of start times that fills a page is halved, and asked for again.
    pub fn fetch(server: &mut Server, on_page: impl Fn(usize)) -> Result<Applications> {
        let (mut all, mut ranges) = (Applications::default(), vec![(0, i64::MAX)]);
        while let Some((begin, end)) = ranges.pop() {
            let path = format!("{API}/apps?deSelects=resourceRequests&startedTimeBegin={begin}&startedTimeEnd={end}");
            let answer = server.json(&format!("{path}&limit={PAGE}"), Some("apps"))?;
            let page = items(&answer["app"]);
            all.add(page);
            if page.len() >= PAGE {
                match middle(page, begin, end) {
                    Some(middle) => ranges.extend([(begin, middle), (middle + 1, end)]),
                    None => all.add(items(&server.json(&path, Some("apps"))?["app"])),
                }
            }
            on_page(all.len());
        }
        Ok(all)
    }

    /// Each replaces an earlier record of its application. Ids name files, so only those of Hadoop's form are taken.
    pub fn add(&mut self, listed: &[Value]) {
        for app in listed {
            let id = ClusterStamp::parse_app(text(&app["id"]));
            self.0.extend(id.map(|(stamp, number)| ((stamp.0, number.0), only(app, &FIELDS))));
        }
    }

    pub fn add_later(&mut self, later: Applications) {
        self.0.extend(later.0);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.0.values()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.values_mut()
    }

    pub fn finished(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.iter().filter(|app| finish(app).is_some())
    }

    /// From the first end to the last.
    pub fn finishes(&self) -> Option<(Time, Time)> {
        self.iter().filter_map(finish).min().zip(self.iter().filter_map(finish).max())
    }

    pub fn rename(&mut self, names: &mut Names) {
        self.0.values_mut().for_each(|app| change_text(app, "user", |user| names.user(user)));
        for app in self.0.values_mut() {
            change_text(app, "name", |name| names.job(name));
            change_text(app, "queue", |queue| names.queue(queue));
            change_text(app, "applicationTags", |tags| names.tags(tags));
            change_text(app, "amHostHttpAddress", |address| names.host(address));
        }
    }
}

fn finish(app: &Value) -> Option<Time> {
    u64::try_from(number(&app["finishedTime"])).ok().filter(|&time| time > 0).map(Time)
}

/// A start time that divides the range, unless the page shows none, or shows that the server ignored the range.
fn middle(page: &[Value], begin: i64, end: i64) -> Option<i64> {
    // An application that the caller may not view has no times.
    let mut starts = Vec::from_iter(page.iter().map(|app| number(&app["startedTime"])).filter(|&time| time > 0));
    starts.sort_unstable();
    let (&first, &last) = starts.first().zip(starts.last())?;
    (begin <= first && first < last && last <= end).then(|| starts[starts.len() / 2].min(last - 1))
}
