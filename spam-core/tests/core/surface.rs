//! Properties that users' programs rely on, and that no signature shows.

use std::io;

use spam_core::*;

#[test]
fn what_can_go_to_another_thread_keeps_its_error_there() {
    fn sent<T: Send>() {}
    fn shared<T: Send + Sync>() {}
    let _ = [sent::<Simulation>, sent::<Graph>, sent::<Snapshot>, sent::<AnyAgent>];
    let _ =
        [shared::<Value>, shared::<Handle<f64>>, shared::<Subset>, shared::<Link>, shared::<Node>, shared::<Formula>];
    let _ = [shared::<Error>, shared::<AgentError>, shared::<BuildError>, shared::<Warning>];

    struct Disk;
    impl Agent for Disk {
        fn declare(&self, _: &mut Declare<Self>) {}
        fn advance(&mut self, step: &mut Step<'_>) -> Result<(), AgentError> {
            step.warn("it is nearly full");
            if step.start() > Time::ZERO { Err(io::Error::from(io::ErrorKind::StorageFull))? } else { Ok(()) }
        }
    }
    let mut graph = Graph::new(Clock::new(Period::hertz(1)));
    graph.agent("disk", Disk);
    let mut simulation = graph.build().unwrap();
    assert!(simulation.commit().is_err() && simulation.cycle().unwrap());
    let warning = simulation.take_warnings().next().unwrap();
    assert_eq!((warning.agent(), warning.time(), warning.text()), ("disk", Time::from_secs(1), "it is nearly full"));
    let failure = std::thread::spawn(move || simulation.cycle().unwrap_err()).join().unwrap();
    assert_eq!(failure.downcast_ref::<io::Error>().map(io::Error::kind), Some(io::ErrorKind::StorageFull));
}
