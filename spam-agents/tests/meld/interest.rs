//! Who gets what.

use spam_agents::meld::*;

use crate::harness::*;

fn watching(groups: &'static [&str]) -> impl Fn(&str, &mut MeldSettings) {
    move |host, settings| {
        settings.watch = Some(groups.iter().filter(|_| host == "w").map(|it| it.to_string()).collect())
    }
}

#[test]
fn a_drone_lives_until_its_last_shared_group_is_left_and_joining_twice_is_harmless() {
    let cast = cast_of(mixer()).avatar("x", on("a").group("red").group("blue")).avatar("y", on("a").group("blue"));
    let mut harness = Harness::new(net(2).duplicates(1.0), &cast, &["a", "w"], watching(&["red"]));
    harness.at(30).assert_follows("w", &["x"]);
    harness.write("w.watch.blue", true).at(60).assert_follows("w", &["x", "y"]);
    harness.write("w.watch.red", false).at(90).assert_follows("w", &["x", "y"]);
    assert_eq!(harness.count("a.checkpoints"), 2);
    harness.write("w.watch.blue", false).at(100).assert_follows("w", &[]);
    let packets = harness.count("net.packets");
    harness.pull("a.x.poke").at(400);
    assert_eq!(
        (harness.count("net.packets"), harness.count("w.x.stage"), harness.0.take_warnings().count()),
        (packets, 0, 0)
    );
}

#[test]
fn a_host_receives_nothing_of_avatars_outside_its_interests() {
    let received = [false, true].map(|has_others| {
        let cast = cast_of(mixer()).avatar("x", on("a")).avatar("y", on("a").set("place", "[900, 0]"));
        let cast = cast.avatar("z", on("b").set("place", "[0, 900]"));
        let mut harness = Harness::new(net(2), &cast, &["a", "b", "w"], watching(&["x"]));
        for frame in 0..200 {
            let push = if has_others { f64::from(frame) } else { 0.0 };
            harness.write("a.y.push", push).write("b.z.push", push).write("a.x.push", f64::from(frame / 50)).step();
        }
        harness.assert_follows("w", &["x"]);
        assert_eq!(harness.count("b.packets_sent") + harness.count("b.packets_received"), 0);
        harness.count("w.bytes_received")
    });
    assert_eq!(received[0], received[1]);
}

#[test]
fn a_region_has_the_avatars_in_its_cells_as_they_and_it_move() {
    let row = on("a").count(30).set("place", "[10 * i - 145, 5]");
    let cast = cast_of(mixer()).avatar("row", row).avatar("x", on("b").set("place", "[5, -200]"));
    let set = |host: &str, it: &mut MeldSettings| {
        it.region = Some(Region::new([0.0; 2], if host == "w" { 12.0 } else { 0.0 }))
    };
    let mut harness = Harness::new(net(1), &cast, &["a", "b", "w"], set);
    harness.write("b.x.speed", [0.0, 20.0]).at(150).assert_follows("w", &["row[13]", "row[14]", "row[15]", "row[16]"]);
    assert_eq!(harness.count("b.packets_sent"), 0);
    // It crosses the cells from −20 to 20 between the frames 180 and 220.
    harness.at(179);
    assert_eq!(
        [harness.count("w.x.stage"), harness.at(190).count("w.x.stage"), harness.at(225).count("w.x.stage")],
        [0, 5, 0]
    );
    harness.write("w.region.centre", [-140.0, 0.0]).at(260).assert_follows("w", &["row[0]", "row[1]", "row[2]"]);
    harness.0.agent_mut::<Meld>("w").unwrap().order("row[1]", "push", 3.0).unwrap();
    harness.at(280).assert_follows("w", &["row[0]", "row[1]", "row[2]"]);
    assert_eq!(harness.host("a").avatar("row[1]").unwrap().get("push").unwrap().get(), Some(3.0));
}

#[test]
fn a_large_crowd_joins_over_a_lossy_network_in_little_memory() {
    let mut harness = None;
    let joined = allocation_counter::measure(|| {
        let cast = cast_of(mixer()).avatar("x", on("a").count(2000).set("place", "[50 * i, 0]"));
        harness.insert(Harness::new(net(2).loss(0.2), &cast, &["a", "w"], watching(&["x"]))).at(200);
    });
    let mut harness = harness.unwrap();
    assert_eq!((harness.count("w.drones"), harness.count("w.digest")), (2000, harness.count("a.digest")));
    assert!(joined.bytes_current < 2048 * 4000, "{}", joined.bytes_current);
}

#[test]
fn memory_is_flat_while_avatars_roam_call_and_are_joined_and_left() {
    let cast = cast_of(mixer().level(Level::new(2.0).net("mix", mix(false)))).avatar("x", on("a")).avatar("y", on("w"));
    let mut harness = Harness::new(net(4).loss(0.2), &cast, &["a", "w"], |_, _| {});
    harness.write("a.x.speed", [400.0, 0.0]).write("w.y.speed", [400.0, 0.0]);
    let mut grown = || {
        let frame =
            |frame: i32| _ = harness.write("w.watch.all", frame % 100 < 70).write("a.x.poke", frame % 3 == 0).step();
        allocation_counter::measure(|| (0..5000).for_each(frame)).bytes_current
    };
    let (first, second) = (grown(), grown());
    assert!(second < first / 10 && harness.count("a.checkpoints") > 90, "{first} bytes, and then {second} more");
}
