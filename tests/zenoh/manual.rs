//! The manual's scenes on Zenoh, each moved to a free port on loopback.

use super::cluster::*;
use crate::manual::{follow_page, page};

fn reader() -> Cluster {
    let cluster = Cluster::until(0.0);
    follow_page(&cluster.folder, &page("zenoh.md"));
    cluster
}

fn start(cluster: &Cluster, scene: &str, settings: &[&str]) -> Process {
    let mut command = crate::harness::spam(&["run", scene]);
    cluster.spawn(command.current_dir(&cluster.folder.0).args(settings.iter().flat_map(|it| ["--set", it])))
}

#[test]
fn its_two_hosts_end_with_equal_rows() {
    let cluster = reader();
    let both = [("a.ron", "listen"), ("b.ron", "connect")]
        .map(|(scene, field)| start(&cluster, scene, &[&format!(r#"net.{field}=["tcp/127.0.0.1:{}"]"#, cluster.port)]));
    let [a, b] = both.map(|process| process.end().succeeded().rows().pop().unwrap());
    assert!(a == b && a[0] == 3.0, "{a:?} {b:?}");
}

#[test]
fn its_listener_runs_with_its_certificates() {
    let cluster = reader();
    let listen = format!(r#"net.listen=["tls/127.0.0.1:{}"]"#, cluster.port);
    let west = start(&cluster, "west.ron", &[&listen, "clock.stop=0.5", r#"record=["west.p.angle1"]"#]);
    let last = west.end().succeeded().rows().pop().unwrap();
    assert!(last[0] == 0.5 && last[1] != 0.3, "{last:?}");
}
