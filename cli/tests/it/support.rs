//! A folder and a home of its own for each test, and the binary run within them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const OPKIT: &str = env!("CARGO_BIN_EXE_opkit");

/// The checkout, for its examples and docs.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Sandbox {
    _folder: TempDir,
    root: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("opkit-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("work")).unwrap();
        Self { _folder: folder, root }
    }

    /// A path in the folder where commands run.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join("work").join(relative)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    /// Replaces the first `old`, which must be there.
    pub fn edit(&self, relative: &str, old: &str, new: &str) -> &Self {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} does not contain {old:?}");
        self.write(relative, text.replacen(old, new, 1))
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(OPKIT);
        self.confine(command.args(arguments));
        command
    }

    /// Gives a program this sandbox's home, and none of the developer's model or CI settings.
    pub fn confine<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.current_dir(self.path("")).env("OPKIT_HOME", self.home()).stdin(Stdio::null());
        for inherited in [
            "OPKIT_MODEL",
            "OPKIT_MODEL_URL",
            "OPENAI_API_KEY",
            "ANTHROPIC_API_KEY",
            "GITHUB_ACTIONS",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(inherited);
        }
        command
    }

    pub fn opkit(&self, arguments: &[&str]) -> Finished {
        self.finish(&mut self.command(arguments))
    }

    pub fn finish(&self, command: &mut Command) -> Finished {
        let output = command.output().unwrap();
        Finished {
            status: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            root: self.root.clone(),
        }
    }
}

/// A host that a command started detached must not outlive its test.
impl Drop for Sandbox {
    fn drop(&mut self) {
        if self.home().exists() {
            let _ = self.command(&["stop"]).output();
        }
    }
}

pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    root: PathBuf,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.status, 0, "{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

/// Exit status and both streams for `insta::assert_snapshot!`, with what differs between runs masked.
impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("exit: {}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr);
        let mut text = text.replace(self.root.to_str().unwrap(), "[SANDBOX]");
        for (noise, mask) in [
            (r"\bapp_[0-9a-f]{32}\b", "[RUN]"),
            (r"\b([0-9a-f]{64}|[0-9a-f]{12})\b", "[DIGEST]"),
            (r"\b\d{4}-\d\d-\d\dT[\d:.]+Z", "[DATE]"),
            (r"\b\d+(\.\d+)? ?(ms|s)\b", "[TIME]"),
            (r"127\.0\.0\.1:\d+", "127.0.0.1:[PORT]"),
        ] {
            text = regex::Regex::new(noise).unwrap().replace_all(&text, mask).into_owned();
        }
        f.write_str(&text)
    }
}

/// Polls until `probe` gives something. The deadline only keeps a broken test from hanging.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::park_timeout(Duration::from_millis(10));
    }
}
