//! The flags and the shared links of XProf's server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::support::Folder;
use crate::support::viewer::Viewer;

const SPACE: &str = "tests/fixtures/jax/host.xplane.pb";

fn logs() -> Folder {
    ["one/a", "one/b", "two/a"]
        .iter()
        .fold(Folder::new(), |it, name| it.with_copy(&format!("logs/train/plugins/profile/{name}.xplane.pb"), SPACE))
        .with_copy("logs/plugins/profile/one/a.xplane.pb", SPACE)
}

#[test]
fn shared_links_lead_to_the_matching_page() {
    let viewer = Viewer::start(logs(), "--logdir=logs");
    assert_eq!(viewer.runs().as_array().unwrap().len(), 3);
    let (train, whole) = ("logs/train/plugins/profile", viewer.folder.path("logs").canonicalize().unwrap());
    let whole = whole.display();
    for (link, wanted) in [
        ("?run=one&tag=overview_page&host=a".to_owned(), "./#run=logs/plugins/profile/one&page=overview".to_owned()),
        ("?run=train/one&tag=trace_viewer@&host=b".to_owned(), format!("./#run={train}/one&page=timeline&rank=1")),
        ("?run=train/one&tag=hlo_stats&host=b".to_owned(), format!("./#run={train}/one&page=hlo-ops&ranks=1")),
        ("?run=train/one&tag=op_profile&host=ALL_HOSTS".to_owned(), format!("./#run={train}/one&page=op-profile")),
        (
            "index.html?run=train/two&tag=graph_viewer&module_name=jit_f&node_name=dot.1".to_owned(),
            format!("index.html#run={train}/two&page=graph&set.program=jit_f&set.node=dot.1"),
        ),
        (format!("?session_path={whole}/train/plugins/profile/two&run=one"), format!("./#run={train}/two")),
        (format!("?run_path={whole}/train/plugins/profile&run=one"), format!("./#run={train}/one")),
        ("?run=absent%0D%0A&tag=new_tool".to_owned(), "./#run=absent%0D%0A&page=new_tool".to_owned()),
    ] {
        let head = viewer.get(&link).head.replace("%2F", "/");
        assert!(head.contains(&format!("location: {wanted}\r")), "{link}: {head}");
    }
    assert_eq!(viewer.get("?other=1").status, 200);
}

#[test]
fn its_flags_are_taken() {
    let flags = "--logdir logs --host 127.0.0.1 --allowed_hosts=proxy,*.Corp.test --hide_capture_profile_button \
        --src_prefix=https://code.test/blob/main/ --grpc_port=50051 --enable_tab_name_label";
    let viewer = Viewer::start(logs(), flags);
    assert_eq!(viewer.api("source?file=/job/my%20model.py")["link"], "https://code.test/blob/main/job/my%20model.py");
    let status = |headers| viewer.request("GET", "api/tables", headers).status;
    assert_eq!(["Host: proxy", "Host: a.corp.test:80", "Host: acorp.test"].map(status), [200, 200, 403]);
}

#[test]
fn a_pattern_admits_hosts_but_no_foreign_origin() {
    let viewer = Viewer::start(logs(), "logs --allowed_hosts=*");
    let status = |headers: &str| viewer.request("GET", "api/tables", &format!("Host: a.test\r\n{headers}")).status;
    let origins =
        ["Origin: http://a.test", "Origin: http://b.test", "Origin: http://b.test\r\nSec-Fetch-Site: same-origin"];
    assert_eq!(origins.map(status), [200, 403, 200]);
}

#[test]
fn a_private_viewer_needs_its_token_and_ends_with_its_input() {
    let folder = logs();
    let mut command = folder.command("view logs --private --no-open --port 0");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (address, token) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let status = |path: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET /{path} HTTP/1.0\r\nHost: {address}\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply[9..12].to_owned()
    };
    assert_eq!([token, ""].map(status), ["200", "403"]);
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
}
