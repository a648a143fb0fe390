//! Gurn's library: sub-graphs of the core's nodes (the paper's §4.4).
//!
//! ```
//! use spam_gurn::agents::Variable;
//! use spam_gurn::core::{Clock, Graph, Period, Time};
//! use spam_gurn::library::{Motion, Placement, Play};
//!
//! let mut graph = Graph::new(Clock::new(Period::hertz(10)));
//! graph.agent("door", Variable::new(0.0));
//! let open = Motion::moving("door.value", 0.0, 90.0, Time::from_secs(2));
//! Placement::new("opening").add(&mut graph, &Play::new(open.after(Time::from_secs(1))))?;
//!
//! let mut simulation = graph.build()?;
//! simulation.advance_to(Time::from_secs(2))?;
//! assert_eq!(simulation.get::<f64>("door.value")?, 45.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constraints;
mod motion;
mod play;
mod poses;
mod rate_limit;
mod site;
mod stop;
mod summation;
mod transformers;

pub use constraints::{Clamp, Follow, HoldDistance, SampledRateLimit};
pub use motion::{Cue, Motion};
pub use play::Play;
pub use poses::{Group, Interpolate};
pub use rate_limit::RateLimit;
pub use site::{Placement, Site, SubGraph};
pub(crate) use stop::StopWhen;
pub use summation::Summation;
