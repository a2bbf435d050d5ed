//! A folder that runs one app without opkit: writing it, and serving from it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use opkit_sdk_schema::Candidate;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;
use crate::error::Doing;
use crate::manage::describe_version;
use crate::runner::Resolution;
use crate::version::Version;
use crate::{Error, Home, Host, HostConfig, Mode, Result, Server, json};

pub const RUNTIME: &str = "opkit-runtime";

const FORMAT: u32 = 1;
const RECORD: &str = "export.json";
const PACKAGE: &str = "app";
const DATA: &str = "data";

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    digest: String,
    resolution: Option<Resolution>,
    /// Those that the manifest names.
    methods: Vec<opkit_hns::Sources>,
}

/// Writes an app's active version and the `runtime` program to a new folder, and gives the package.
///
/// Neither the app's data nor a `--trust` goes along.
pub fn write(home: &Home, id: &str, runtime: &Path, out: &Path) -> Result<Candidate> {
    let installed =
        home.installed(id)?.filter(|installed| installed.active).ok_or_else(|| Error::unknown_app(id))?;
    let candidate = read_package(&installed.dir, &installed.digest)?;
    let catalog = Catalog::open_to_read(&home.catalog_file())?;
    let row = catalog.map(|catalog| catalog.version(&installed.digest)).transpose()?.flatten();
    let methods = crate::methods::sources_of(home, &candidate.manifest().permissions.methods)?;
    let record = Record {
        format: FORMAT,
        digest: installed.digest,
        resolution: row.and_then(|row| row.resolution),
        methods,
    };

    let out = std::path::absolute(out).doing("find", out)?;
    if out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Error::new(
            "export/not-empty",
            format!("{} exists and is not an empty folder", out.display()),
        )
        .hint("Choose a new folder: an export never overwrites."));
    }
    let write = || {
        candidate.write_to(&out.join(PACKAGE))?;
        std::fs::copy(runtime, out.join(RUNTIME))?;
        std::fs::write(out.join("run"), include_str!("run.sh"))?;
        std::fs::set_permissions(out.join("run"), std::fs::Permissions::from_mode(0o755))?;
        std::fs::write(out.join("README.md"), include_str!("README.md"))?;
        std::fs::write(out.join(RECORD), json::raw(&record).get())
    };
    write().doing("write", &out)?;
    Ok(candidate)
}

fn read_package(folder: &Path, digest: &str) -> Result<Candidate> {
    let (candidate, _) = Candidate::read(folder).into_result().map_err(Error::first_of)?;
    if candidate.digest() != digest {
        return Err(Error::new(
            "not-verified",
            format!("the files in {} are not those that were verified", folder.display()),
        )
        .hint("Register the app from its source again, and export that."));
    }
    Ok(candidate)
}

/// Serves the app in an exported `folder`, and gives its id. The data is in the folder unless `data` says where.
pub async fn serve(
    folder: &Path,
    data: Option<&Path>,
    port: Option<u16>,
    trusted: bool,
) -> Result<(Host, Server, String)> {
    let path = folder.join(RECORD);
    let record: Record = json::read(&std::fs::read_to_string(&path).doing("read", &path)?)?;
    if record.format > FORMAT {
        return Err(Error::newer_format(path.display(), record.format, FORMAT));
    }
    let root = folder.join(PACKAGE).canonicalize().doing("find", &folder.join(PACKAGE))?;
    let manifest = read_package(&root, &record.digest)?.manifest().clone();
    let id = manifest.id.clone();
    let mut row = describe_version(manifest, &record.digest, trusted);
    row.resolution = record.resolution;

    let home = Home::at(data.map_or_else(|| folder.join(DATA), Path::to_owned))?;
    let host = Host::open(HostConfig { home, mode: Mode::Standalone, trusted }).await?;
    for sources in record.methods {
        host.install_method(sources).await?;
    }
    let version = Version::in_folder(&row, root);
    host.show(row, version).await?;
    Ok((host.clone(), host.serve_on(port).await?, id))
}
