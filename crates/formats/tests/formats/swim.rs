use crate::*;

const SCENARIO: &str = "workloads = [{ path = 'day.tsv' }]";
const GIB: u64 = 1 << 30;

fn tasks(input: u64, shuffle: u64, output: u64, settings: &str) -> (Option<u32>, u32) {
    let files = Files::new();
    files.write("day.tsv", format!("job0\t1\t1\t{input}\t{shuffle}\t{output}\n"));
    let jobs = files.load(&format!("{SCENARIO}\n{settings}")).scenario.jobs;
    (mapreduce(&jobs[0]).maps, mapreduce(&jobs[0]).reduces.unwrap())
}

#[test]
fn reducers_follow_the_shuffle() {
    assert_eq!(tasks(GIB, 0, 5, ""), (None, 0));
    assert_eq!(tasks(GIB, GIB + 1, 5, ""), (None, 2));
    assert_eq!(tasks(1000 * GIB, 5000 * GIB, 5, ""), (None, 999));
    assert_eq!(tasks(GIB, GIB, 5, "hadoop.yarnsim.swim.shuffle-bytes-per-reduce = '256m'"), (None, 4));
    assert_eq!(tasks(GIB, 9 * GIB, 5, "hadoop.yarnsim.swim.max-reduces = 3"), (None, 3));
}

#[test]
fn no_task_writes_terabytes() {
    assert_eq!(tasks(0, 0, 1000 * GIB, ""), (Some(100), 0));
    assert_eq!(tasks(0, 20 * GIB, 20_000 * GIB, ""), (Some(2), 2000));
}

#[test]
fn untidy_files_read_like_clean_ones() {
    let files = Files::new();
    let jobs = |text: &str| {
        files.write("day.tsv", text);
        files.load(SCENARIO).scenario.jobs
    };
    let clean = jobs("a\t1\t1\t10\t20\t30\nb\t5\t4\t40\t0\t60\n");
    assert_eq!(clean.len(), 2);
    for untidy in [
        "\u{feff}a\t1\t1\t10\t20\t30\r\n\r\nb\t5\t4\t40\t0\t60",
        "Facebook, 2009\n\njob;submit;gap;in;shuffle;out\nb;5;4;40;0;60\n;;;;;\na;1;1;\"10\";20;30\n",
        "# made by hand\na  1 1 10 20 30\nb  5 4 40  0 60\n",
        "a\t1\t1\t10\t20\t30\tinputPath0\t\t\nb\t5\t4\t40\t0\t60\tinputPath1\toutputPath1\n",
    ] {
        assert_eq!(jobs(untidy), clean, "{untidy:?}");
    }
}

#[test]
fn a_damaged_row_is_named() {
    let files = Files::new();
    for (row, message) in [
        ("b\t2\t1\t1x\t0\t0", "day.tsv:2: input bytes = \"1x\": expected a size"),
        ("b\t2\t1\t1\t-4\t0", "day.tsv:2: shuffle bytes = \"-4\": it cannot be negative"),
        ("Total\t1\t1\t1\t0\t0", "day.tsv:2: \"Total\" looks like a note or a total"),
        ("b\t2\t1\t1", "day.tsv:2: a SWIM row has 6 columns"),
    ] {
        files.write("day.tsv", format!("a\t1\t1\t1\t0\t0\n{row}\n"));
        assert_has(&files.refusal(SCENARIO), message);
    }
}
