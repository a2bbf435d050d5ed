//! Work that is kept between builds. Losing any of it costs time and nothing else, so failures to
//! read or write it are not errors.

mod inputs;
mod units;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use etcetera::BaseStrategy;
pub(crate) use inputs::Inputs;
pub(crate) use units::Units;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// An app's folder keeps this many files, the newest.
const KEPT_FILES: usize = 12;
/// The folder of an app that has not been built for this long is removed.
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// One app's cache. It lies outside the app, so that a downloaded app cannot bring its own.
#[derive(Clone)]
pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn of(root: &Path) -> Self {
        let base = match env::var_os("OPKIT_HOME").filter(|home| !home.is_empty()) {
            Some(home) => Some(Path::new(&home).join("cache")),
            None => etcetera::choose_base_strategy().ok().map(|folders| folders.cache_dir().join("opkit")),
        };
        let name = format!("{:016x}", xxh3_64(root.as_os_str().as_encoded_bytes()));
        Self { folder: base.map(|base| base.join("build").join(name)) }
    }

    /// The file for `key`. Each build of opkit has its own, since compilers and formats change.
    fn file(&self, key: &str) -> Option<PathBuf> {
        static PROGRAM: LazyLock<Option<String>> = LazyLock::new(|| {
            let program = fs::metadata(env::current_exe().ok()?).ok()?;
            Some(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?))
        });
        let hash = xxh3_128(format!("{} {key}", PROGRAM.as_ref()?).as_bytes());
        Some(self.folder.as_ref()?.join(format!("{hash:032x}")))
    }

    pub fn read(&self, key: &str) -> Option<Vec<u8>> {
        fs::read(self.file(key)?).ok()
    }

    pub fn write(&self, key: &str, bytes: &[u8]) -> Option<()> {
        let (file, folder) = (self.file(key)?, self.folder.as_ref()?);
        if !folder.is_dir() {
            remove_abandoned(folder.parent()?);
            fs::create_dir_all(folder).ok()?;
        }
        let mut temporary = tempfile::NamedTempFile::new_in(folder).ok()?;
        temporary.write_all(bytes).ok()?;
        temporary.persist(file).ok()?;
        for (_, old) in by_age(folder).into_iter().skip(KEPT_FILES) {
            fs::remove_file(old).ok();
        }
        Some(())
    }

    fn append(&self, key: &str, bytes: &[u8]) -> Option<()> {
        fs::File::options().append(true).open(self.file(key)?).ok()?.write_all(bytes).ok()
    }
}

/// A folder's entries, newest first.
fn by_age(folder: &Path) -> Vec<(Duration, PathBuf)> {
    let age = |entry: &fs::DirEntry| {
        Some(SystemTime::now().duration_since(entry.metadata().ok()?.modified().ok()?).unwrap_or_default())
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.filter_map(|entry| Some((age(&entry)?, entry.path()))).collect();
    entries.sort();
    entries
}

fn remove_abandoned(apps: &Path) {
    for (_, folder) in by_age(apps).into_iter().filter(|(age, _)| *age > KEPT_FOR) {
        fs::remove_dir_all(folder).ok();
    }
}
