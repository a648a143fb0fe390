//! Each model is written once. Its scenes and the peers' code are made from that.

use std::collections::BTreeSet;

pub struct Model {
    pub name: &'static str,
    pub stop: f64,
    pub rows: usize,
    /// Outputs come before what uses them.
    pub variables: Vec<Variable>,
    /// The input `u` goes along straight lines between these, and may jump.
    pub keys: &'static [(f64, f64)],
    /// How far from the diagonal its Jacobian reaches, if that is not far.
    pub band: Option<usize>,
    /// The index of the state that is recorded.
    pub recorded: usize,
}

pub struct Variable {
    pub agent: String,
    pub name: String,
    /// `None` for an output.
    pub start: Option<f64>,
    /// Of its rate or its value, as SPAM, C and Python all read it.
    pub formula: String,
}

fn model(name: &'static str, (stop, rows): (f64, usize), variables: &[(&str, &str, Option<f64>, &str)]) -> Model {
    let variable = |&(agent, name, start, formula): &(&str, &str, _, &str)| Variable {
        agent: agent.into(),
        name: name.into(),
        start,
        formula: formula.into(),
    };
    Model { name, stop, rows, variables: variables.iter().map(variable).collect(), keys: &[], band: None, recorded: 0 }
}

pub fn all() -> [Model; 6] {
    let oscillator = [("spring", "f", None, "-4 * x"), ("mass", "x", Some(1.0), "v"), ("mass", "v", Some(0.0), "f")];
    let van_der_pol = [("a", "x", Some(2.0), "v"), ("b", "v", Some(0.0), "1000 * (1 - x * x) * v - x")];
    let robertson = [
        ("A", "a", Some(1.0), "1e4 * b * c - 0.04 * a"),
        ("B", "b", Some(0.0), "0.04 * a - 1e4 * b * c - 3e7 * b * b"),
        ("C", "c", Some(0.0), "3e7 * b * b"),
    ];
    let truck = [
        ("chassis", "force", None, "15000 * (zw - z) + 1000 * (vw - v)"),
        ("chassis", "z", Some(0.0), "v"),
        ("chassis", "v", Some(0.0), "force / 400"),
        ("wheel", "zw", Some(0.0), "vw"),
        ("wheel", "vw", Some(0.0), "(150000 * (u - zw) - force) / 40"),
    ];
    [
        model("Oscillator", (20.0, 200), &oscillator),
        model("Van der Pol", (2000.0, 200), &van_der_pol),
        model("Robertson", (1e5, 100), &robertson),
        rod(200),
        crane(),
        Model { keys: &[(0.0, 0.0), (1.0, 0.0), (1.0, 0.1), (3.0, 0.1)], ..model("Quarter truck", (3.0, 30), &truck) },
    ]
}

/// Heat in a rod, which starts in one cell.
pub fn rod(cells: usize) -> Model {
    let at = |cell: usize| if (1..=cells).contains(&cell) { format!("c{cell}") } else { "0".into() };
    let cell = |cell: usize| Variable {
        agent: format!("cell{cell}"),
        name: at(cell),
        start: Some(if cell == cells / 3 { cells as f64 / 2.0 } else { 0.0 }),
        formula: format!("{} * ({} - 2 * {} + {})", (cells + 1) * (cells + 1), at(cell - 1), at(cell), at(cell + 1)),
    };
    Model {
        variables: (1..=cells).map(cell).collect(),
        band: Some(1),
        recorded: cells / 2 - 1,
        ..model("Rod", (1.0, 100), &[])
    }
}

/// The hydraulic crane of the Laboratorio de Ingeniería Mecánica, Universidade da Coruña.
fn crane() -> Model {
    let variables = [
        ("arm", "s", None, "sqrt(1 - sqrt(3) / 2 * cos(a1))"),
        ("arm", "lever", None, "sqrt(3) * sin(a1) / (4 * s)"),
        ("arm", "speed", None, "lever * w1"),
        ("cylinder", "force", None, "(p2 - p1) * 0.0065 - 100000 * speed"),
        ("cylinder", "inlet", None, "0.67 * 0.0005 * u"),
        ("cylinder", "outlet", None, "0.67 * 0.0005 * (1 - u)"),
        ("cylinder", "beta1", None, "(1 + 6.53e-10 * p1 - 1.19e-18 * p1 * p1) / (6.53e-10 - 2.38e-18 * p1)"),
        ("cylinder", "beta2", None, "(1 + 6.53e-10 * p2 - 1.19e-18 * p2 * p2) / (6.53e-10 - 2.38e-18 * p2)"),
        ("cylinder", "flow1", None, "inlet * sqrt(max(7.6e6 - p1, 0) / 425) - outlet * sqrt(max(p1 - 1e5, 0) / 425)"),
        ("cylinder", "flow2", None, "outlet * sqrt(max(7.6e6 - p2, 0) / 425) - inlet * sqrt(max(p2 - 1e5, 0) / 425)"),
        ("arm", "m12", None, "50 * cos(a1 - a2)"),
        ("arm", "det", None, "416.6666666666667 * 25 - m12 * m12"),
        ("arm", "q1", None, "lever * force - 450 * 9.81 * cos(a1) - 50 * sin(a1 - a2) * w2 * w2"),
        ("arm", "q2", None, "-50 * 9.81 * cos(a2) + 50 * sin(a1 - a2) * w1 * w1"),
        ("arm", "a1", Some(std::f64::consts::FRAC_PI_6), "w1"),
        ("arm", "a2", Some(-std::f64::consts::FRAC_PI_2), "w2"),
        ("arm", "w1", Some(0.0), "(25 * q1 - m12 * q2) / det"),
        ("arm", "w2", Some(0.0), "(416.6666666666667 * q2 - m12 * q1) / det"),
        ("cylinder", "p1", Some(3_170_846.2), "beta1 / (0.0065 * (0.721 - s)) * (0.0065 * speed + flow1)"),
        ("cylinder", "p2", Some(4_529_153.8), "beta2 / (0.0065 * (s - 0.279)) * (flow2 - 0.0065 * speed)"),
    ];
    let keys = &[
        (0.0, 0.454_345_59),
        (2.0, 0.454_345_59),
        (2.001, 0.444_345_59),
        (6.0, 0.444_345_59),
        (6.002, 0.474_345_59),
        (10.0, 0.474_345_59),
    ];
    Model { keys, ..model("Crane", (10.0, 100), &variables) }
}

impl Model {
    pub fn states(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|it| it.start.is_some())
    }

    /// Each stretch over which the input is a line: its start, its end, and the input's value at the start and its slope.
    pub fn stretches(&self) -> Vec<[f64; 4]> {
        let lines = self
            .keys
            .windows(2)
            .filter(|it| it[0].0 < it[1].0)
            .map(|it| [it[0].0, it[1].0, it[0].1, (it[1].1 - it[0].1) / (it[1].0 - it[0].0)]);
        if self.keys.is_empty() { vec![[0.0, self.stop, 0.0, 0.0]] } else { lines.collect() }
    }

    /// With an `Ode` for each of its agents if it `is_split`, and else with one.
    pub fn scene(&self, is_split: bool, tolerance: f64) -> String {
        let owner = |it: &Variable| if is_split { it.agent.clone() } else { "whole".into() };
        let mut by_agent = std::collections::BTreeMap::<_, Vec<_>>::new();
        self.variables.iter().for_each(|it| by_agent.entry(owner(it)).or_default().push(it));
        let mut owners: std::collections::HashMap<_, _> =
            self.variables.iter().map(|it| (&*it.name, format!("{}.{}", owner(it), it.name))).collect();
        let (mut agents, mut links) = (String::new(), String::new());
        if !self.keys.is_empty() {
            let is_stepped = self.keys.windows(2).any(|it| it[0].0 == it[1].0);
            let keys: Vec<_> = self.stretches().iter().map(|it| (it[0], it[2])).collect();
            agents += &format!(
                r#""input": Keyframes(curve: {}, keys: {keys:?}),"#,
                if is_stepped { "Step" } else { "Linear" }
            );
            owners.insert("u", "input.value".into());
        }
        for (agent, own) in &by_agent {
            let words = own.iter().flat_map(|it| it.formula.split(|c: char| !c.is_alphanumeric()));
            let foreign: BTreeSet<_> =
                words.filter(|word| owners.get(word).is_some_and(|it| !it.starts_with(&format!("{agent}.")))).collect();
            links.extend(foreign.iter().map(|name| format!("(from: {:?}, to: \"{agent}.{name}\"),\n", owners[name])));
            let inputs: String = foreign.iter().map(|name| format!("{name:?}: 0,")).collect();
            let states: String = own
                .iter()
                .filter_map(|it| Some(format!("{:?}: (start: {}, rate: {:?}),\n", it.name, it.start?, it.formula)))
                .collect();
            let outputs: String = own
                .iter()
                .filter(|it| it.start.is_none())
                .map(|it| format!("{:?}: {:?},", it.name, it.formula))
                .collect();
            agents += &format!(
                "{agent:?}: Ode(inputs: {{{inputs}}}, states: {{{states}}}, outputs: {{{outputs}}}, solver: Adaptive(tolerance: {tolerance:e})),\n"
            );
        }
        let recorded = &owners[&*self.states().nth(self.recorded).expect("it has that state").name];
        format!(
            "Scene(clock: (stop: {}, step: {}), agents: {{{agents}}}, links: [{links}], record: [{recorded:?}])",
            self.stop,
            self.stop / self.rows as f64
        )
    }
}
