//! Runs the binary in a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// A row of a CSV file, by column name.
pub type Row = BTreeMap<String, String>;

/// An empty working directory.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Desk {
        Desk(TempDir::new().unwrap())
    }

    /// With a copy of `sim-configs/`.
    pub fn with_examples() -> Desk {
        Desk::with_copy_of("sim-configs", "sim-configs/")
    }

    /// With a copy of the files in a folder of `tests/cases/`.
    pub fn with_cases(folder: &str) -> Desk {
        Desk::with_copy_of(&format!("tests/cases/{folder}"), "")
    }

    fn with_copy_of(folder: &str, prefix: &str) -> Desk {
        let desk = Desk::new();
        for (name, text) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)) {
            desk.write(&format!("{prefix}{name}"), text);
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Desk {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The text of every file under a folder, by its path from there.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        files(&self.path(folder))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn csv(&self, name: &str) -> Vec<Row> {
        rows(&self.read(name))
    }

    /// `yarnsim` with the words of `line`, not yet started.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Runs `yarnsim` with the words of `line`, and expects the exit code.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Printed {
        Printed::by(&mut self.command(line), code)
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Printed {
        self.exits(0, line)
    }

    /// Expects bad input: exit 2, no result, and a message that holds every one of `parts`.
    #[track_caller]
    pub fn refuses(&self, line: &str, parts: &[&str]) {
        let printed = self.exits(2, line);
        assert_eq!(printed.out, "");
        assert_holds(&printed.err, parts);
    }
}

pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Printed {
    #[track_caller]
    pub fn by(command: &mut Command, code: i32) -> Printed {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{command:?}\n{out}\n{err}");
        Printed { out, err }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.out))
    }
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let paths = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
    paths
        .map(|path| (path.strip_prefix(folder).unwrap().display().to_string(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[track_caller]
pub fn number(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap()
}

pub fn rows(csv: &str) -> Vec<Row> {
    csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}
