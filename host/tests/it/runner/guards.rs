//! Confinement, tried on files, listeners and processes that each test makes for itself.

use std::fs;
use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::{Command, Stdio};

use opkit_host::runner::Message;
use serde_json::json;

use super::{App, assert_has, next};

const EVALUATE: &str = r#"
import os, resource, socket, subprocess, tempfile
def evaluate(input, context): return eval(input)
def hold(input, context):
    path = os.path.join(tempfile.gettempdir(), "mine")
    open(path, "w").close()
    return context.ask([os.getpid(), path])
"#;

const EVERY_CAPABILITY: [&str; 5] =
    ["storage.app", "storage.files", "model.invoke", "files.project.read", "files.project.write"];

async fn assert_denied(app: &App, code: &str) -> String {
    let error = app.error("evaluate", json!(code)).await;
    assert!(error.starts_with("PermissionError"), "{code}: {error}");
    error
}

#[tokio::test]
async fn no_capability_reaches_a_file_elsewhere() {
    let app = App::new(&EVERY_CAPABILITY, EVALUATE);
    let names = ["canary", "home/token", "home/other-instance/files/canary", "project/private/home/token"];
    for canary in names.map(|name| app.write(name, "canary")) {
        let before = canary.metadata().unwrap();
        for attempt in [
            "open(P).read()",
            "open(P, 'a')",
            "open(P + '.new', 'w')",
            "os.truncate(P, 0)",
            "os.remove(P)",
            "os.chmod(P, 0o777)",
            "os.utime(P, (0, 0))",
            "os.chown(P, -1, os.getgid())",
            "[os.symlink(P, context.files / 'link'), (context.files / 'link').chmod(0o777)]",
        ] {
            assert_denied(&app, &attempt.replace('P', &format!("{canary:?}"))).await;
        }
        assert_denied(&app, "(context.files / 'link').read_text()").await;
        fs::remove_file(app.path("home/instance/files/link")).unwrap();
        app.error("evaluate", json!(format!("os.link({canary:?}, context.files / 'hard')"))).await;
        let child = format!("subprocess.run(['cat', {canary:?}], capture_output=True, text=True).stderr");
        assert_has(app.result("evaluate", json!(child)).await.as_str().unwrap(), "Permission denied");

        let after = canary.metadata().unwrap();
        assert_eq!(fs::read_to_string(&canary).unwrap(), "canary");
        assert_eq!(
            (after.permissions(), after.modified().unwrap()),
            (before.permissions(), before.modified().unwrap())
        );
    }
}

#[tokio::test]
async fn a_denial_names_the_missing_capability() {
    let app = App::new(&[], EVALUATE);
    app.write("project/a.txt", "canary");
    app.write("home/instance/files/a.txt", "canary");
    assert_has(&assert_denied(&app, "open(context.project_path + '/a.txt')").await, "\"files.project.read\"");
    assert_has(&assert_denied(&app, "open('../home/instance/files/a.txt')").await, "needs \"storage.files\"");
    assert_has(&assert_denied(&app, "open('cache.json', 'w')").await, "The package is read-only");
    assert_has(&assert_denied(&app, "os.listdir('..')").await, "No capability grants this path");

    let app = App::new(&["files.project.read"], EVALUATE);
    app.write("project/a.txt", "text");
    assert_eq!(app.result("evaluate", json!("open(context.project_path + '/a.txt').read()")).await, "text");
    let error = assert_denied(&app, "open(context.project_path + '/a.txt', 'w')").await;
    assert_has(&error, "This needs \"files.project.write\" in");
    assert_denied(&app, "os.fchmod(os.open(context.project_path + '/a.txt', os.O_RDONLY), 0o777)").await;

    fs::create_dir(app.path("other-project")).unwrap();
    let elsewhere =
        app.start_in(&app.path("other-project"), "evaluate", json!("open('../project/a.txt')")).await;
    assert_has(&app.finish(elsewhere).await.result.unwrap_err(), "PermissionError");
}

#[tokio::test]
async fn the_import_is_confined_too_unless_trusted() {
    let mut app = App::new(&[], "text = open('../canary').read()\ndef tell(input, context): return text");
    app.write("canary", "canary");
    assert_has(&app.error("tell", json!({})).await, "PermissionError");
    app.backend.trusted = true;
    assert_eq!(app.result("tell", json!({})).await, "canary");
}

#[tokio::test]
async fn no_listener_is_reached() {
    let app = App::new(&EVERY_CAPABILITY, EVALUATE);
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (stream_path, datagram_path) = (app.path("project/stream"), app.path("datagram"));
    let stream = UnixListener::bind(&stream_path).unwrap();
    let datagram = UnixDatagram::bind(&datagram_path).unwrap();
    let name = stream_path.to_str().unwrap();
    let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    let (tcp_port, udp_port) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    for attempt in [
        format!("socket.create_connection(('127.0.0.1', {tcp_port}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp_port}))"),
        format!("socket.socket(socket.AF_UNIX).connect({name:?})"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram_path:?})"),
    ] {
        assert_has(&assert_denied(&app, &attempt).await, "A backend has no network");
    }
    assert_denied(&app, &format!("socket.socket(socket.AF_UNIX).connect('\\0' + {name:?})")).await;
    let fetch = format!("__import__('urllib.request').request.urlopen('http://127.0.0.1:{tcp_port}/')");
    assert_has(&app.error("evaluate", json!(fetch)).await, "A backend has no network");

    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    stream.set_nonblocking(true).unwrap();
    datagram.set_nonblocking(true).unwrap();
    unnamed.set_nonblocking(true).unwrap();
    let heard = [
        tcp.accept().err(),
        udp.recv(&mut [0]).err(),
        stream.accept().err(),
        datagram.recv(&mut [0]).err(),
        unnamed.accept().err(),
    ];
    assert_eq!(heard.map(|error| error.map(|error| error.kind())), [Some(WouldBlock); 5]);
}

#[tokio::test]
async fn other_processes_and_other_runs_are_out_of_reach() {
    let app = App::new(&EVERY_CAPABILITY, EVALUATE);
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).env("CANARY", "canary").spawn().unwrap();
    let pid = bystander.id();
    for attempt in [
        format!("os.kill({pid}, 9)"),
        format!("open('/proc/{pid}/environ').read()"),
        format!("resource.prlimit({pid}, resource.RLIMIT_NOFILE, (0, 0))"),
        format!("os.setpriority(os.PRIO_PROCESS, {pid}, 19)"),
    ] {
        assert_denied(&app, &attempt).await;
    }
    assert!(bystander.wait().unwrap().success());

    let mut other = app.start("hold", json!({})).await;
    let Message::Ask { question, reply, .. } = next(&mut other).await else {
        panic!("{}", other.log().text())
    };
    assert_denied(&app, &format!("open({})", question[1])).await;
    reply.send(Ok(json!("unharmed")));
    assert_eq!(app.finish(other).await.result, Ok(json!("unharmed")));
    super::until("its temporary folder is removed", || !fs::exists(question[1].as_str().unwrap()).unwrap())
        .await;
}

#[tokio::test]
async fn no_variable_of_the_host_is_inherited_even_when_trusted() {
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok(), "this variable is the canary");
    let mut app = App::new(&[], EVALUATE);
    let code = "'CARGO_MANIFEST_DIR' in subprocess.check_output('env', text=True) + str(os.environ)";
    assert_eq!(app.result("evaluate", json!(code)).await, false);
    app.backend.trusted = true;
    let code = format!("{code} + open('/proc/self/environ').read()");
    assert_eq!(app.result("evaluate", json!(code)).await, false);
}

#[tokio::test]
async fn the_standard_library_works_as_usual() {
    let app = App::new(&["storage.files"], include_str!("ordinary.py"));
    app.write("package/data/a.txt", "text");
    assert_eq!(app.result("everything", json!({})).await, "done");
}

#[tokio::test]
async fn a_project_is_changed_in_all_the_usual_ways() {
    let app = App::new(&EVERY_CAPABILITY, include_str!("editing.py"));
    app.write("project/.git/config", "canary");
    assert_eq!(app.result("everything", json!({})).await, json!([".git", "copy"]));
}

#[tokio::test]
async fn no_repository_is_changed_or_made() {
    let app = App::new(&EVERY_CAPABILITY, &format!("{EVALUATE}import shutil"));
    let configs = ["project/.git/config", "project/inner/.git/config"].map(|name| app.write(name, "canary"));
    app.write("project/plain/a.txt", "text");
    let in_project = |code: &str| format!("[os.chdir(context.project_path), {code}]");
    let error = assert_denied(&app, &in_project("open('.git/config', 'a')")).await;
    assert_has(&error, "No capability lets a backend change .git");
    for attempt in [
        "open('.git/hook', 'w')",
        "open('inner/.git/config', 'r+')",
        "open('plain/../.git/config', 'w')",
        "open('plain/.git', 'w')",
        "os.open('config', os.O_WRONLY, dir_fd=os.open('.git', os.O_RDONLY))",
        "os.open('.git/config', os.O_RDONLY | os.O_TRUNC)",
        "open(f\"/proc/self/fd/{os.open('.git/config', os.O_RDONLY)}\", 'w')",
        "os.truncate('.git/config', 0)",
        "os.chmod('.git/config', 0o777)",
        "os.remove('.git/config')",
        "os.mkdir('plain/.GIT')",
        "os.rename('.git', 'exposed')",
        "os.rename('plain', 'inner/.git/hooks')",
        "os.replace('plain/a.txt', '.git/config')",
        "os.symlink('.', 'plain/.git')",
        "os.symlink('.git/config', 'to-file'), open('to-file', 'w')",
        "os.symlink('.git', 'to-folder'), open('to-folder/config', 'w')",
    ] {
        assert_denied(&app, &in_project(attempt)).await;
    }
    let smuggle = "os.makedirs((made := tempfile.mkdtemp()) + '/.git'), shutil.move(made, 'brought')";
    assert_has(&app.error("evaluate", json!(in_project(smuggle))).await, "Permission denied");
    app.error("evaluate", json!(in_project("os.link('.git/config', 'hard')"))).await;
    for config in configs {
        assert_eq!(fs::read_to_string(&config).unwrap(), "canary");
        assert_eq!(fs::read_dir(config.parent().unwrap()).unwrap().count(), 1);
    }
    assert!(!app.path("project/brought/.git").exists());
    assert_eq!(app.result("evaluate", json!(in_project("open('.git/config').read()"))).await[1], "canary");
}

#[tokio::test]
async fn writing_a_project_is_no_way_to_read_it_or_to_move_a_home() {
    let app = App::new(&["files.project.write"], EVALUATE);
    app.write("project/a.txt", "canary");
    app.write("project/private/home/token", "canary");
    for attempt in [
        "open(context.project_path + '/a.txt', 'r+')",
        "os.rename(context.project_path + '/a.txt', tempfile.gettempdir() + '/a.txt')",
        "os.rename(context.project_path + '/private', context.project_path + '/public')",
    ] {
        assert_denied(&app, attempt).await;
    }
    app.result("evaluate", json!("context.write_file('private/new.txt', 'text')")).await;
    assert_eq!(fs::read_to_string(app.path("project/private/new.txt")).unwrap(), "text");
}
