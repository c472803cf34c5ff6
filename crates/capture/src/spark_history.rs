//! A Spark application's event logs, from Spark's history server. Only their trimmed copies reach the disk.

use std::fs;
use std::io::{self, BufWriter, Write};

use tempfile::NamedTempFile;
use yarnsim_formats::logs::for_each_in_archive;
use yarnsim_formats::spark::{Name, trim};

use crate::folder::Folder;
use crate::server::Server;
use crate::{Error, Result};

pub(crate) const INFO: &str = "/api/v1/applications?limit=1";
const ARCHIVE_BYTES: u64 = 1 << 30;

pub(crate) fn folder(application: &str) -> String {
    format!("jobs/spark/{application}")
}

pub(crate) fn save(server: &mut Server, application: &str, out: &mut Folder) -> Result<()> {
    let archive = server.get(&format!("/api/v1/applications/{application}/logs"), ARCHIVE_BYTES)?;
    let (scratch, names, mut logs) = (out.scratch()?, &mut out.names, 0);
    let mut rename = |kind, name: &str| match kind {
        Name::Application => names.job(name),
        Name::User => names.user(name),
        Name::Host => names.host(name),
        Name::Queue => names.queue(name),
        Name::Part => names.stage(name),
    };
    let copied = for_each_in_archive(&archive, |entry, log| {
        let Some(name) = file_name(entry, application) else { return Ok(()) };
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().expect("it is in the scratch folder"))?;
        let mut file =
            BufWriter::new(zstd::Encoder::new(NamedTempFile::new_in(scratch.path())?.persist_noclobber(path)?, 0)?);
        trim(log, &mut file, &mut rename)?;
        file.flush()?;
        logs += 1;
        file.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
    });
    match copied {
        Err(error) if error.raw_os_error().is_some() => Err(Error::writing(scratch.path())(error)),
        Err(error) => Err(Error::Refused(format!("its log cannot be read: {error}"))),
        Ok(()) if logs == 0 => Err(Error::Refused("the server's archive holds no log of it".to_owned())),
        Ok(()) => out.keep(scratch, &folder(application)),
    }
}

/// Where a log goes, if the entry is one. A rolling log keeps its folder, and the names that give its parts' order.
fn file_name(entry: &str, application: &str) -> Option<String> {
    let name = entry.rsplit('/').next()?;
    let stem = name.split('.').next()?;
    let (before, attempt) = stem.split_once(application)?;
    if !stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    let ending = [".compact", ".inprogress"].into_iter().find(|ending| name.ends_with(ending)).unwrap_or_default();
    match before {
        "" => Some(format!("{stem}.zstd{ending}")),
        part if part.starts_with("events_") => Some(format!("eventlog_v2_{application}{attempt}/{stem}.zstd{ending}")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_cannot_choose_its_place() {
        let name = |entry| file_name(entry, "application_1_2");
        assert_eq!(name("../../application_1_2_1.lz4.inprogress").unwrap(), "application_1_2_1.zstd.inprogress");
        assert_eq!(
            name("x/events_3_application_1_2.compact").unwrap(),
            "eventlog_v2_application_1_2/events_3_application_1_2.zstd.compact"
        );
        assert_eq!(
            ["x/appstatus_application_1_2", "application_1_2\\x", ".application_1_2.crc"].map(name),
            [None, None, None]
        );
    }
}
