//! Finding the interpreter, and putting the runner's Python files where it can import them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use include_dir::{Dir, DirEntry, File, include_dir};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::RunnerError;

static RUNNER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");
static SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../sdk-schema/python");

/// What Python and version managers' shims need in order to start. No other variable gets that
/// far, since a fork would carry it into the app's memory.
const START_VARIABLES: [&str; 12] = [
    "PATH",
    "HOME",
    "TZ",
    "LD_LIBRARY_PATH",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "ASDF_PYTHON_VERSION",
    "MISE_DATA_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
];

/// An interpreter itself, never a shim.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Python {
    pub executable: PathBuf,
    /// Such as `3.12.1`.
    pub version: String,
}

impl Python {
    /// Asks `OPKIT_PYTHON`, or else `python3`, what it is. Blocks.
    pub fn find() -> Result<Self, RunnerError> {
        let program = program();
        let question = "import sys; print(sys.version.split()[0]); print(sys.executable)";
        let output = (command(&program).args(["-c", question]).stdin(Stdio::null()).output())
            .map_err(|error| unusable(&program, &error.to_string()))?;
        let answer = String::from_utf8_lossy(&output.stdout);
        let Some((version, executable)) = answer.trim_end().split_once('\n') else {
            return Err(unusable(&program, &String::from_utf8_lossy(&output.stderr)));
        };
        let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
        if numbers < vec![3, 10] {
            return Err(unusable(
                &program,
                &format!("it is version {version}, and opkit needs 3.10 or later"),
            ));
        }
        Ok(Self { executable: executable.into(), version: version.into() })
    }
}

pub(super) fn chosen_program() -> Option<OsString> {
    env::var_os("OPKIT_PYTHON").filter(|program| !program.is_empty())
}

pub(super) fn program() -> PathBuf {
    chosen_program().unwrap_or_else(|| "python3".into()).into()
}

/// Isolated, without `site`, unbuffered and in UTF-8.
pub(super) fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = START_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command.args(["-I", "-S", "-u", "-X", "utf8"]).env_clear().envs(kept).env("LANG", "C.UTF-8");
    command
}

pub(super) fn unusable(program: &Path, cause: &str) -> RunnerError {
    let cause = cause.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it ended without a word");
    RunnerError::new("machine/python", format!("cannot use {} as Python: {cause}", program.display()))
        .hint("Install Python 3.10 or later, or name it in OPKIT_PYTHON.")
}

/// Writes the embedded files into the cache, where their bytecode is kept. Gives the boot script.
pub(super) fn install_runtime(cache_dir: &Path) -> io::Result<PathBuf> {
    let mut sources = Vec::new();
    collect_sources(&RUNNER, &mut sources);
    collect_sources(&SDK, &mut sources);
    let mut hash = Sha256::new();
    sources.iter().for_each(|source| hash.update(source.contents()));
    let runtimes = std::path::absolute(cache_dir.join("runtimes"))?;
    let folder = runtimes.join(hex::encode(&hash.finalize()[..8]));
    if !folder.exists() {
        fs::create_dir_all(&runtimes)?;
        let draft = tempfile::tempdir_in(&runtimes)?;
        for source in sources {
            let path = draft.path().join(source.path());
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, source.contents())?;
        }
        // Another host may get there first, with the same files.
        fs::rename(draft.path(), &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(folder.join("boot.py"))
}

fn collect_sources(dir: &'static Dir<'static>, sources: &mut Vec<&'static File<'static>>) {
    for entry in dir.entries() {
        match entry {
            DirEntry::Dir(dir) => collect_sources(dir, sources),
            DirEntry::File(file) if file.path().extension().is_some_and(|kind| kind == "py") => {
                sources.push(file)
            }
            DirEntry::File(_) => {}
        }
    }
}
