//! Tables as people save them.

use spam_agents::table::{Cells, Decimal, Table, TableFormat};

use crate::*;

fn read(bytes: &[u8], decimal: Option<Decimal>) -> Simulation {
    let mut graph = base_graph("10");
    graph.agent(
        "table",
        Table::parse(bytes, &decimal.into_iter().fold(TableFormat::default(), TableFormat::decimal))
            .unwrap_or_else(|error| panic!("{}: {error} in {:?}", error.line(), String::from_utf8_lossy(bytes))),
    );
    graph.build().unwrap()
}

#[test]
fn one_table_saved_in_many_ways_gives_one_result() {
    let plain = "time,a,b\n0,1.5,-2\n0.5,,4\n2,5.5,1e1\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", plain.replace(',', "\t")).encode_utf16().flat_map(bytes).collect()
    };
    let texts = [
        plain.into(),
        format!("\u{feff}{}", plain.replace('\n', "\r\n")),
        plain.replace('\n', "\r"),
        plain.replace(',', ";").replace('.', ","),
        plain.replace(',', "\t").replace('.', ",").replace('-', "−"),
        plain.replace(',', " , ").replace("time", " TIME"),
        plain.replace('\n', ",\n\n,,,\n"),
        format!("Run 7, by hand; 2020-06-19 11:32\n\n{plain}# the end"),
        format!("sep=;\n{}", plain.replace(',', ";").replace("time", "Zeit")),
        "\"Time\",\"a\", \"b\"\n\"0\",\"1,5\",\"-2\"\n\"0,5\",\"\",\"4\"\n\"2\",\"5,5\",\"10\"".into(),
        "t [ms],a [m],b[°C]\n0,1.5,-2\n500,,4\n2000,5.5,10\n".into(),
    ];
    let latin = b"time;a;b [\xb0C]\n0;1,5;-2\n0,5;;4\n2;5,5;10".to_vec();
    for bytes in
        texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin])
    {
        let mut simulation = read(&bytes, None);
        assert_eq!(
            [0.25, 1.25, 9.0].map(|time| at(&mut simulation, time, ["table.a", "table.b"])),
            [[2.0, 1.0], [4.0, 7.0], [5.5, 10.0]]
        );
    }
}

#[test]
fn a_logger_s_ways_to_write_the_time_give_one_result() {
    let columns = [
        ("Time (s)", ["0", "0.5", "2"]),
        ("time_ms", ["0", "500", "2000"]),
        ("timeMs", ["0", "500", "2000"]),
        ("Time in µs", ["0", "5e5", "2e6"]),
        ("seconds", ["0", "0.5", "2"]),
        ("ms_elapsed", ["0", "500", "2000"]),
        ("Time [millisec] - Plot 0", ["0", "500", "2000"]),
        ("Time", ["0 sec", "0.5 sec", "2 sec"]),
        ("Time", ["0 days 00:00:00", "0 days 00:00:00.5", "0 days 00:00:02"]),
        ("date,t", ["2024-01-15,0", "2024-01-15,0.5", "2024-01-15,2"]),
        (
            "Point,Test_Time(s),Date_Time,hours",
            ["1,0,1/15/2024 10:00:00,0", "2,0.5,1/15/2024 10:00:00,0", "3,2,1/15/2024 10:00:02,0"],
        ),
        ("index,uptime_ms,day", ["0,0,1", "1,500,2", "2,2000,3"]),
        ("time", ["2024-01-15 10:00:00+01", "2024-01-15 10:00:00.5+01", "2024-01-15 10:00:02+01"]),
        ("timestamp", ["1718000000.25", "1718000000.75", "1718000002.25"]),
        ("time", ["1718000000000000001", "1718000000500000001", "1718000002000000001"]),
        ("time_ms", ["1718000000000", "1718000000500", "1718000002000"]),
        ("stamp", ["2023-12-31T23:59:59Z", "2023-12-31T23:59:59.5Z", "2024-01-01T00:00:01Z"]),
        ("time", ["2024-03-31 01:59:59+01:00", "2024-03-31 01:59:59.500+01:00", "2024-03-31 03:00:01+02:00"]),
        ("Uhrzeit", ["23:59:59", "23:59:59.5", "00:00:01"]),
        ("Date,Time", ["28.02.2023,23:59:59", "28.02.2023,23:59:59.5", "01.03.2023,00:00:01"]),
        ("Time,Date", ["11:59:59 PM,12/31/2023", "11:59:59.5 PM,12/31/2023", "12:00:01 AM,1/1/2024"]),
    ];
    let layouts = [
        "@,T,b\n@,1.5,-2\n@,NaN,4\n@,5.5,10\n",
        ",@,T,b\n0,@,1.5,-2\n1,@,,4\n2,@,5.5,10\n",
        "T,b,@\n1.5,-2,@\n#N/A,4,@\n5.5,10,@\n",
        "@,T (°C),note,,b,spare\n@,1.5,2nd try,,-2,\n@,nan,\"a, \"\"b\"\"\nc\",,4,\n@,5.5,,,10,\n",
    ];
    let fill = |layout: &str, (heading, cells): (&str, [&str; 3])| {
        [heading].into_iter().chain(cells).fold(layout.to_string(), |text, cell| text.replacen('@', cell, 1))
    };
    let whole_files = [
        "# time T b\n0 1.5 -2\n0.5 nan 4\n2 5.5 10\n",
        "\"time\" \"T\" \"b\"\n\"1\" 0 1.5 -2\n\"2\" 0.5 NA 4\n\"3\" 2 5.5 10\n",
        "Date,2024-01-15,\nTime,10:00:00,\nElapsed (s),T,b\n0,1.5,-2\n0.5,,4\n2,5.5,10\n",
        "x,T,b,second\n0,1.5,-2,0\n0.5,,4,10\n2,5.5,10,20\n",
        "clock,T,b\nms,°C,-\n0,1.5,-2\n500,,4\n2000,5.5,10\n",
        "b,t,T\n,[ms],[K]\n-2,0,1.5\n4,500,\n10,2000,5.5\n",
    ];
    for text in
        layouts.iter().flat_map(|layout| columns.map(|it| fill(layout, it))).chain(whole_files.map(String::from))
    {
        let mut simulation = read(text.as_bytes(), None);
        assert_eq!(
            [0.25, 1.25, 9.0].map(|time| at(&mut simulation, time, ["table.T", "table.b"])),
            [[2.0, 1.0], [4.0, 7.0], [5.5, 10.0]],
            "{text}"
        );
    }
}

#[test]
fn separators_between_thousands_are_read_where_they_leave_no_doubt() {
    for text in [
        "time,u\n0,\"-1,234,567.5\"\n1,\"2,000\"\n",
        "time;u\n0;-1.234.567,5\n1;2.000\n",
        "time;u\n0;-1 234 567,5\n1;2\u{202f}000\n",
        "time;u\n0;-1'234'567.5\n1;2'000\n",
    ] {
        let mut simulation = read(text.as_bytes(), None);
        assert_eq!([0.0, 1.0].map(|time| at(&mut simulation, time, ["table.u"])[0]), [-1_234_567.5, 2000.0], "{text}");
    }
}

#[test]
fn an_argument_or_a_node_in_round_brackets_is_no_unit() {
    let table =
        Table::parse(b"time,u(t),V(in),m(g),h (in),I(A),x(m)\n0,1,2,3,4,5,6\n", &TableFormat::default().want("x(m)"));
    let columns: Vec<_> = table.as_ref().unwrap().columns().map(|(name, unit, _)| (name, unit)).collect();
    assert_eq!(columns, [("u(t)", ""), ("V(in)", ""), ("m", "g"), ("h", "in"), ("I", "A"), ("x(m)", "")]);
}

#[test]
fn quotes_keep_a_text_whole() {
    let text = "time,say\n0,\"\"\"hi\"\"\"\n1,\" a \"\n2,\"\"\n3, b \n4,\n";
    let mut graph = base_graph("1");
    graph.agent("table", Table::parse(text.as_bytes(), &TableFormat::default().column("say", Cells::Text)).unwrap());
    let mut simulation = graph.build().unwrap();
    for expected in ["\"hi\"", " a ", "", "b", "b"] {
        assert_eq!(simulation.get::<String>("table.say").unwrap(), expected);
        simulation.cycle().unwrap();
    }
}

#[test]
fn a_jump_neither_overshoots_nor_comes_late() {
    let mut simulation = read(b"time,u\n0,0\n0.1,0\n0.1,1\n1,1\n", None);
    assert_eq!([0.099_999_999_999, 0.1, 0.2].map(|time| at(&mut simulation, time, ["table.u"])[0]), [0.0, 1.0, 1.0]);
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_line_and_cause() {
    let cases = [
        ("time,u\n0,1\n\n2,1\n1,1\n", 5, "backwards"),
        ("time,u\n0,1,5\n", 2, "decimal commas"),
        ("time,u,v\n0,1,2\n1,2\n", 3, "this row has 2"),
        ("time;u\n0;1,5\n1;2.5\n", 3, "decimal sign"),
        ("time;u\n0;1.23,5\n", 2, "not a finite number"),
        ("time;u\n0;2.000\n1;1.234,5\n", 3, "say `decimal`"),
        ("time\tu\n0\t1,234\n1\t12,500\n", 2, "decimal: Comma"),
        ("time;u\n0;1.250\n1;12.500\n", 2, "decimal: Point"),
        ("time,u\n0,1\n#N/A,2\n", 3, "no time"),
        ("time,u,note\n0,1,\"open\n1,2,b\n2,3,c\n", 2, "do not close"),
        ("time,u\n0,1\n1,inf\n2,1\n", 3, "not a finite number"),
        (",u\n0,1\n5,2\n", 1, "only counts the rows"),
        ("time,u\n2024-01-15 10:00:00 CET,1\n2024-01-15 10:00:01 CET,0\n", 2, "`dates:"),
        ("time,u\n24/01/15,1\n24/01/16,2\n", 2, "two ways"),
        ("time,u\n10:00:00,1\n10:00:00,2\n10:00:01,2\n", 3, "finer times"),
        ("time,u\n0,inf\n1,inf\n2,1\n", 2, "not a finite number"),
        ("time,u\n0,1\n1,oops\n2,1\n", 3, r#"`columns: {"u": Text}`"#),
        ("time_m,u\n0,1\n", 1, "`time_unit`"),
        ("time,u\n08:15,1\n08:16,2\n", 2, "two ways"),
        ("date,u\n2024-02-28,1\n2024-02-30,2\n", 3, "not a date"),
        ("title,x\nclock,u\n0,1\n", 2, "could be the header"),
        ("time,u\n0,1\n,2\n", 3, "no time"),
        ("time,u,u\n0,1,2\n", 1, "two columns"),
        ("time [kg],u\n0,1\n", 1, "not a unit of time"),
        ("time,u\n", 1, "no rows"),
        ("0,1\n1,2\n", 1, "no header"),
        ("", 1, "no header"),
    ];
    for (text, line, cause) in cases {
        let error = Table::parse(text.as_bytes(), &TableFormat::default()).expect_err(text);
        assert!(error.line() == line && error.to_string().contains(cause), "{text:?}: {}: {error}", error.line());
    }
    assert_eq!(at(&mut read(b"time\tu\n0\t1,234\n", Some(Decimal::Comma)), 0.0, ["table.u"]), [1.234]);
}

#[test]
fn no_text_makes_the_reader_panic() {
    let (mut rng, pieces) = (
        fastrand::Rng::with_seed(6),
        ["time", "u", ",", ",", ";", "\t", " ", "\n", "\n", "\"", "1", "0", ".", "[", "]", "é", "\0", "#", "e99"],
    );
    let texts = (0..20_000).map(|_| {
        ["time,u\n0,1", ""][rng.usize(..2)].to_string()
            + &(0..rng.u8(..14)).map(|_| rng.choice(pieces).unwrap()).collect::<String>()
    });
    assert!(
        (500..10_000)
            .contains(&texts.filter(|text| Table::parse(text.as_bytes(), &TableFormat::default()).is_ok()).count())
    );
}

#[test]
fn columns_of_other_types_keep_their_values_whole_and_hold_between_rows() {
    let kinds = [
        ("n", Cells::Integer),
        ("on", Cells::Flag),
        ("say", Cells::Text),
        ("d", Cells::Discrete),
        ("v", Cells::Vector),
    ];
    let format = kinds.into_iter().fold(TableFormat::default(), |format, (name, cells)| format.column(name, cells));
    let parse = |text: &str| Table::parse(text.as_bytes(), &format);
    let text = "time,n,on,say,d,v[0],v[1]\n0,9007199254740993,TRUE,\"a, b\",1,0,4\n2,-1,0,007,3,2,0\n";
    let mut graph = base_graph("1");
    graph.agent("table", parse(text).unwrap());
    let mut simulation = graph.build().unwrap();
    assert_eq!(at(&mut simulation, 1.0, ["table.d"]), [1.0]);
    assert_eq!(simulation.get::<i64>("table.n").unwrap(), 9_007_199_254_740_993);
    assert_eq!(simulation.get::<[f64; 2]>("table.v").unwrap(), [1.0, 2.0]);
    assert!(simulation.get::<bool>("table.on").unwrap() && simulation.get::<String>("table.say").unwrap() == "a, b");
    simulation.cycle().unwrap();
    assert_eq!(simulation.get::<String>("table.say").unwrap(), "007");
    for (old, new, says) in
        [("-1", "1.5", "is not an integer"), ("TRUE", "yes", "is not a flag"), ("say", "sya", "no column `say`")]
    {
        assert!(parse(&text.replace(old, new)).unwrap_err().to_string().contains(says), "{says}");
    }
}
