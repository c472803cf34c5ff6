//! Fetches from a history server what it has of each finished application, and says what it lacks.

use serde_json::Value;

use crate::answers::text;
use crate::applications::Applications;
use crate::folder::Folder;
use crate::server::Server;
use crate::{Error, Progress, Result};

/// A kind of history server.
pub(crate) struct Details {
    /// The `applicationType` that it serves.
    pub application_type: &'static str,
    /// What those are called.
    pub plural: &'static str,
    pub option: &'static str,
    /// A path that always answers.
    pub info: &'static str,
    /// Where the folder has an application's details.
    pub place: fn(&str) -> String,
}

impl Details {
    /// The finished applications whose details the folder lacks, the newest first.
    pub fn lacking<'a>(&self, applications: &'a Applications, folder: &Folder) -> Vec<&'a Value> {
        let of_type = applications
            .finished()
            .filter(|app| text(&app["applicationType"]).eq_ignore_ascii_case(self.application_type));
        of_type.filter(|app| !folder.has(&(self.place)(text(&app["id"])))).rev().collect()
    }

    /// One application's failure does not stop the others, as long as the server answers. Returns the first.
    pub fn fetch(
        &self,
        server: &mut Server,
        apps: &[&Value],
        progress: &dyn Fn(Progress),
        mut save: impl FnMut(&mut Server, &Value) -> Result<()>,
    ) -> Result<Option<String>> {
        let mut first_failure = None;
        for (done, app) in apps.iter().enumerate() {
            progress(Progress { things: self.plural, done, total: Some(apps.len()) });
            match save(server, app) {
                Ok(()) => {}
                Err(error @ (Error::Refused(_) | Error::Failed(_))) => {
                    server.json(self.info, None)?;
                    first_failure.get_or_insert(format!("{}: {error}", text(&app["id"])));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(first_failure)
    }
}
