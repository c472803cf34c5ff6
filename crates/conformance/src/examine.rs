//! Finds out whether somebody's configuration folder can be compared, and how much of it.

use std::path::Path;

use anyhow::{Result, bail};
use yarnsim_model::HadoopVersion;

use crate::generate::Folder;
use crate::{Script, ScriptEnd, Transcript};

/// The folder, and lines that name the settings which a comparison leaves out. If yarnsim refuses the folder, the error
/// gives the verdict of `hadoop` too.
pub fn examine(
    path: &Path,
    version: HadoopVersion,
    hadoop: impl FnOnce(Script) -> Result<Transcript>,
) -> Result<(Folder, String)> {
    let probe = Folder::probe(path, version)?;
    let may_lead_outside = probe.files.values().any(|text| text.contains("XInclude") || text.contains("<!DOCTYPE"));
    let folder = match Folder::read(path, version) {
        Err(refusal) if may_lead_outside => {
            bail!("nothing was compared, and Hadoop is not asked, as it would follow the includes: {refusal:#}")
        }
        folder => folder,
    };
    let answer = hadoop(probe)?;
    let hidden = answer.steps().map(|(_, keys)| keys.replace(';', ",")).filter(|keys| !keys.is_empty());
    let hidden: String = hidden.map(|keys| format!("Hid from Hadoop: {keys}\n")).collect();
    match (folder, answer.ending()) {
        (Ok(folder), _) => {
            let overridden = folder.overridden.iter().map(|setting| format!("Overrode {setting}\n"));
            let notices = folder.notices.iter().map(|notice| format!("Notice: {notice}\n"));
            let caveats = overridden.chain([hidden]).chain(notices).collect();
            Ok((folder, caveats))
        }
        (Err(refusal), ScriptEnd::Invalid(reason)) => {
            bail!("nothing was compared, as both refuse the folder\n  Hadoop:  {reason}\n  yarnsim: {refusal:#}")
        }
        (Err(refusal), _) => {
            bail!("the two differ on the folder\n  Hadoop:  accepted\n  yarnsim: {refusal:#}\n{hidden}")
        }
    }
}
