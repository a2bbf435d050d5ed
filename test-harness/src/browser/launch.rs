//! Finding a Chromium and starting it.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, geteuid};
use tempfile::TempDir;
use tokio::net::unix::pipe;

use super::connection::Connection;
use super::{Error, Result};

/// These start in a third of the time, but cannot show a window.
const HEADLESS_SHELLS: [&str; 3] = ["chromium-headless-shell", "chrome-headless-shell", "headless_shell"];

const FULL_BROWSERS: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

const FLAGS: [&str; 27] = [
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--lang=en-US",
    // Nothing but this machine's own servers is ever contacted.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-extensions",
    "--disable-sync",
    "--disable-breakpad",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE ::1",
    // Every tab behaves as the one in front, and takes input from its first moment.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--allow-pre-commit-input",
    "--disable-dev-shm-usage",
    // A tab's frames share one process, or clicks and errors get lost between them.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes,BackForwardCache,RenderDocument,PaintHolding,Translate,\
     ProactivelySwapBrowsingInstance,SpareRendererForSitePerProcess,MediaRouter,OptimizationHints",
    "--enable-features=NetworkServiceInProcess2",
    // The cases keep every core busy, and a page lives too briefly to gain from being compiled on the side.
    "--js-flags=--single-threaded",
];

/// The browser named by `OPKIT_BROWSER`, or else the quickest one on the `PATH`.
pub fn find(headed: bool) -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("OPKIT_BROWSER").filter(|named| !named.is_empty()) {
        return which::which(&named).map_err(|_| {
            Error::NotFound(format!("OPKIT_BROWSER names {}, which is not a program", named.display()))
        });
    }
    let shells = if headed { &[][..] } else { &HEADLESS_SHELLS };
    shells.iter().chain(&FULL_BROWSERS).find_map(|name| which::which(name).ok()).ok_or_else(|| {
        let kind = if headed { " that can show a window" } else { "" };
        Error::NotFound(format!("no Chromium or Chrome{kind} is on the PATH"))
    })
}

/// The command that installs a browser on this system.
pub fn install_command(headed: bool) -> &'static str {
    let has = |program| which::which(program).is_ok();
    if cfg!(target_os = "macos") {
        "brew install --cask google-chrome"
    } else if has("dnf") {
        "sudo dnf install chromium"
    } else if has("pacman") {
        "sudo pacman -S chromium"
    } else if has("apk") {
        "sudo apk add chromium"
    } else if headed {
        "sudo apt-get install chromium"
    } else {
        "sudo apt-get install chromium-headless-shell"
    }
}

/// A browser's processes and files, which go when this does.
pub(super) struct Process {
    child: Child,
    pub folder: TempDir,
}

impl Process {
    pub fn start(program: &Path, headed: bool) -> io::Result<(Self, Connection)> {
        let folder = crate::scratch::folder("opkit-browser-")?;
        let (browser_reads, we_write) = io::pipe()?;
        let (we_read, browser_writes) = io::pipe()?;
        let mut command = Command::new(program);
        command.args(FLAGS).arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
        if !headed {
            command.args(["--headless", "--disable-gpu", "--hide-scrollbars"]);
        }
        // Chromium refuses to run as root with its sandbox.
        if geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        command.env("TMPDIR", folder.path()).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(std::fs::File::create(folder.path().join("stderr"))?);
        let inherited = [browser_reads.as_raw_fd(), browser_writes.as_raw_fd()];
        // SAFETY: `fcntl` and `dup2` are async-signal-safe, and both pipes outlive the spawn.
        unsafe {
            command.pre_exec(move || {
                // Moved clear first, since either may already be 3 or 4.
                let moved = inherited.map(|pipe| libc::fcntl(pipe, libc::F_DUPFD_CLOEXEC, 5));
                if libc::dup2(moved[0], 3) < 0 || libc::dup2(moved[1], 4) < 0 {
                    return Err(io::Error::last_os_error());
                }
                Ok(())
            });
        }
        let process = Self { child: command.spawn()?, folder };
        let connection = Connection::new(
            pipe::Sender::from_owned_fd(OwnedFd::from(we_write))?,
            pipe::Receiver::from_owned_fd(OwnedFd::from(we_read))?,
        );
        Ok((process, connection))
    }

    /// The end of what the browser printed.
    pub fn last_words(&self) -> String {
        let printed = std::fs::read_to_string(self.folder.path().join("stderr")).unwrap_or_default();
        let lines: Vec<_> = printed.lines().collect();
        lines[lines.len().saturating_sub(5)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL).ok();
        self.child.wait().ok();
        crate::scratch::remove(self.folder.path());
    }
}
