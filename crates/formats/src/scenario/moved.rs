//! Finds the inputs of a stored scenario after they have moved.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Plan;
use crate::{Error, Result, input};

impl Plan {
    /// `--inputs DIR`: the scenario's inputs are now in this folder, under their own names or with some of the folders
    /// that held them. Their checksums still apply.
    pub fn inputs_in(&mut self, folder: &Path) -> Result<&mut Plan> {
        let folder = input::absolute(folder);
        // What `folder` stands for in the path of each input, and of the folder that holds it.
        let mut former = HashMap::new();
        for input in self.root.flattened("inputs")? {
            // From the root down, so that as much of the path as possible must agree.
            let path = Path::new(&input.key);
            let mut holders = Vec::from_iter(path.ancestors().skip(1)).into_iter().rev();
            let is_there = |holder: &&Path| path.strip_prefix(holder).is_ok_and(|rest| folder.join(rest).exists());
            if let Some(holder) = holders.find(is_there) {
                former.extend(path.ancestors().take(2).map(|path| (path.to_owned(), holder.to_owned())));
            }
        }
        if former.is_empty() {
            let problem =
                format!("{} holds none of the scenario's [inputs]; name the folder that does", folder.display());
            return Err(Error::new("--inputs", problem));
        }
        let moved = |path: &Path| -> PathBuf {
            // A file that was absent would now be looked for beside the others.
            let beside = || former.get(path.parent().filter(|_| !path.exists())?);
            let rest = former.get(path).or_else(beside).and_then(|holder| path.strip_prefix(holder).ok());
            rest.map_or_else(|| path.to_owned(), |rest| folder.iter().chain(rest).collect())
        };
        self.change_paths(moved);
        for input in self.root.tables_mut("inputs").flat_map(|inputs| &mut inputs.entries) {
            input.key = moved(Path::new(&input.key)).display().to_string();
        }
        Ok(self)
    }
}
