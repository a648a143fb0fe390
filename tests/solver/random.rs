//! Seeded random models, cut at random into agents and nested scenes, against the same model in one piece.

use fastrand::Rng;

use super::*;

/// Functions of `x` that are bounded, so that no model runs away.
const COUPLINGS: [&str; 8] = [
    "sin(x)",
    "tanh(3 * x)",
    "clamp(x, -0.5, 0.3)",
    "abs(cos(x))",
    "x / (1 + x^2)",
    "if(x > 0.1, 1, 0) * min(x - 0.1, 1)",
    "sin(x + t)",
    "atan(x)",
];

/// A term of a state's rate.
struct Term {
    /// The state that it depends on, and the function of that.
    from: usize,
    formula: String,
    during: Option<(f64, f64)>,
}

struct State {
    start: f64,
    decay: f64,
    terms: Vec<Term>,
}

fn model(rng: &mut Rng) -> Vec<State> {
    let count = rng.usize(3..8);
    let term = |rng: &mut Rng| Term {
        from: rng.usize(..count),
        formula: format!("{:.3} * ({})", 4.0 * rng.f64() - 2.0, rng.choice(COUPLINGS).unwrap()),
        during: (rng.u8(..4) == 0).then(|| (f64::from(rng.u8(1..30)) / 16.0, f64::from(rng.u8(30..60)) / 16.0)),
    };
    let state = |_| State {
        start: rng.f64() - 0.5,
        decay: rng.choice([0.3, 1.0, 2.0, 1e4]).unwrap(),
        terms: (0..rng.usize(1..4)).map(|_| term(rng)).collect(),
    };
    (0..count).map(state).collect()
}

fn state(index: usize, State { start, decay, .. }: &State, drive: &str) -> String {
    format!(r#""s{index}": (start: {start}, rate: "{decay} * (0.3 * ({drive}) - s{index})")"#)
}

fn in_one_piece(states: &[State]) -> Folder {
    let term = |Term { from, formula, during }: &Term| {
        let formula = formula.replace('x', &format!("s{from}"));
        during.map_or(formula.clone(), |(start, end)| format!("if(t >= {start} && t < {end}, {formula}, 0)"))
    };
    let each = states
        .iter()
        .enumerate()
        .map(|(index, it)| state(index, it, &it.terms.iter().map(term).collect::<Vec<_>>().join(" + ")));
    let names: Vec<_> = (0..states.len()).map(|index| format!("s{index}")).collect();
    let fields = format!("states: {{{}}}, solver: Adaptive(tolerance: 1e-12)", each.collect::<Vec<_>>().join(", "));
    ode(4.0, &fields, &names.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Each term is a link to a steward that adds up. Some pass through a variable in another unit, and some agents are nested.
fn cut(states: &[State], rng: &mut Rng) -> Folder {
    let (folder, mut agents, mut links, mut stewards) = (Folder::with(""), String::new(), String::new(), String::new());
    let owners: Vec<_> = states.iter().map(|_| rng.usize(..states.len())).collect();
    let is_nested: Vec<_> = states.iter().map(|_| rng.u8(..3) == 0).collect();
    let name = |index: usize, kind: char| {
        format!("a{}.{}{kind}{index}", owners[index], if is_nested[owners[index]] { "inner." } else { "" })
    };
    for agent in (0..states.len()).filter(|agent| owners.contains(agent)) {
        let own = || (0..states.len()).filter(|&index| owners[index] == agent);
        let inputs: String = own().map(|index| format!(r#""u{index}": 0,"#)).collect();
        let units: String = own().map(|index| format!(r#""s{index}": "m","#)).collect();
        let own: String = own().map(|index| state(index, &states[index], &format!("u{index}")) + ",").collect();
        let ode = format!("Ode(inputs: {{{inputs}}}, states: {{{own}}}, units: {{{units}}})");
        folder.write(&format!("a{agent}.ron"), format!(r#"Scene(clock: (step: 0.3), agents: {{"inner": {ode}}})"#));
        agents += &format!(
            r#""a{agent}": {},"#,
            if is_nested[agent] { format!(r#"Scene(file: "a{agent}.ron")"#) } else { ode }
        );
    }
    for (index, state) in states.iter().enumerate() {
        stewards += &format!(r#""{}": (resolve: Sum),"#, name(index, 'u'));
        for (number, Term { from, formula, during }) in state.terms.iter().enumerate() {
            let (mut from, mut map) = (name(*from, 's'), formula.clone());
            if rng.u8(..4) == 0 {
                agents += &format!(r#""v{index}-{number}": Variable(unit: "mm"),"#);
                links += &format!(r#"(from: "{from}", to: "v{index}-{number}.value"),"#);
                (from, map) = (format!("v{index}-{number}.value"), formula.replace('x', "(x / 1000)"));
            }
            let during = during.map_or(String::new(), |window| format!("during: {window:?}"));
            links += &format!(r#"(from: "{from}", to: "{}", map: "{map}", {during}),"#, name(index, 'u'));
        }
    }
    let record: Vec<_> = (0..states.len()).map(|index| name(index, 's')).collect();
    folder.write("scene.ron", format!("Scene(clock: (stop: 4, step: 1), agents: {{{agents}}}, links: [{links}], stewards: {{{stewards}}}, record: {record:?})"));
    folder
}

#[test]
fn a_model_that_is_cut_at_random_gives_the_rows_of_the_whole() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let states = model(rng);
        let (whole, folder) = (quiet_rows(run_in(&in_one_piece(&states), &["clock.step=0.5"])), cut(&states, rng));
        println!("seed {seed}: {}", folder.read("scene.ron"));
        let cycle = format!("clock.step={}", rng.choice(["4", "0.37", "1/60"]).unwrap());
        let rows = quiet_rows(run_in(&folder, &[&cycle, "clock.record_every=0.5"]));
        assert_eq!(rows.len(), whole.len());
        rows.iter().zip(&whole).for_each(|(row, truth)| assert_near(row, truth, 1e-7));
    }
}

#[test]
fn a_cut_model_resumes_and_runs_on_threads_with_the_same_bits() {
    for seed in 100..120 {
        let rng = &mut Rng::with_seed(seed);
        let folder = cut(&model(rng), rng);
        println!("seed {seed}: {}", folder.read("scene.ron"));
        let run =
            |flags: &[&str]| folder.call("run", &[&["--set", "clock.step=0.125"], flags].concat()).succeeded().out;
        let (unbroken, row) = (run(&[]), rng.usize(1..32));
        run(&["--set", &format!("clock.stop={}", row as f64 / 8.0), "--save", "run.bin"]);
        assert_eq!(run(&["--resume", "run.bin", "--threads", "2"]), from_row(&unbroken, row));
    }
}
