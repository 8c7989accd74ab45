//! Reads a run's options from TOML: a profile file, or each entry of `[benchmark] runs`.

use pqiot_pki::Pki;
use pqiot_runs::{Link, Suite, Sweep};
use toml_edit::{ImDocument, Item, TableLike, Value};

use crate::{
    diagnostic::{syntax_error, LineError, Refusal},
    entries::{refusal, List},
    run_options::{RunOptions, ITERATIONS, REPEATS},
    values::{self, Checked},
};

const RUNS: List = List { heading: "benchmark.runs", entries: "runs", max_entries: 32 };
const MAX_NAME_BYTES: usize = 32;
const MAX_LIST_ENTRIES: usize = 256;
pub const KEYS: [&str; 10] = [
    "profile",
    "suites",
    "scenarios",
    "algorithms",
    "iterations",
    "portable",
    "pki",
    "link",
    "repeats",
    "sweep",
];

pub fn parse_profile(text: &str) -> Result<RunOptions, Vec<LineError>> {
    let document = ImDocument::parse(text).map_err(|error| vec![syntax_error(text, &error)])?;
    let (options, mut refusals) = read_run(document.as_table());
    if document.as_table().is_empty() {
        let why = format!("the file sets nothing; a profile has some of: {}", KEYS.join(", "));
        refusals.push(Refusal { offset: None, why });
    }
    if options.name.is_some() {
        let why = "is only for a run in pqiot.toml; --out names this one's folder";
        refusals.push(refusal(document.as_table(), "name", why));
    }
    let mut errors = Vec::from_iter(refusals.into_iter().map(|refusal| refusal.in_text(text)));
    errors.sort_by_key(|error| error.line);
    errors.is_empty().then_some(options).ok_or(errors)
}

pub fn runs(item: &Item) -> Result<Vec<RunOptions>, Vec<Refusal>> {
    RUNS.read(item, |table, earlier| {
        let (run, mut refusals) = read_run(table);
        refusals.extend(conflict(&run, earlier).map(|(key, why)| refusal(table, key, why)));
        (run, refusals)
    })
}

/// Returns a key of `run` that cannot stand, and why. No flag can mend it on a gateway.
fn conflict(run: &RunOptions, earlier: &[RunOptions]) -> Option<(&'static str, &'static str)> {
    const NO_HANDSHAKES: &str = "is for the handshake suite, which `suites` leaves out";
    let connects = run.suites.is_empty() || run.suites.contains(&Suite::Handshake);
    if run.name.is_some() && earlier.iter().any(|other| other.name == run.name) {
        Some(("name", "is also an earlier run's"))
    } else if !connects && run.link.is_some() {
        Some(("link", NO_HANDSHAKES))
    } else if !connects && !run.sweeps.is_empty() {
        Some(("sweep", NO_HANDSHAKES))
    } else {
        None
    }
}

/// Returns the options that are valid, and a refusal for each of the others.
fn read_run(table: &dyn TableLike) -> (RunOptions, Vec<Refusal>) {
    let (mut run, mut refusals) = (RunOptions::default(), Vec::new());
    for (key, item) in table.iter() {
        let checked = match key {
            "name" => name(item).map(|name| run.name = Some(name)),
            "profile" => values::keyword(item).map(|profile| run.profile = Some(profile)),
            "suites" => list(item, values::keyword).map(|suites| run.suites = suites),
            "scenarios" => list(item, values::keyword).map(|methods| run.scenarios = methods),
            "algorithms" => list(item, algorithms).map(|terms| run.algorithms = terms),
            "iterations" => {
                values::within(ITERATIONS)(item).map(|count| run.iterations = Some(count))
            }
            "portable" => values::boolean(item).map(|portable| run.portable = portable),
            "pki" => list(item, pki).map(|pkis| run.pki = pkis),
            "link" => link(item).map(|link| run.link = Some(link)),
            "repeats" => values::within(REPEATS)(item).map(|count| run.repeats = Some(count)),
            "sweep" => sweeps(item, &mut refusals).map(|sweeps| run.sweeps = sweeps),
            _ => Err(unknown(key)),
        };
        refusals.extend(checked.err().map(|why| refusal(table, key, &why)));
    }
    (run, refusals)
}

fn unknown(key: &str) -> String {
    let is_near = |known: &&str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 2;
    match KEYS.into_iter().find(is_near) {
        Some(nearest) => format!("is not an option of a run; the nearest is {nearest}"),
        None => format!("is not an option of a run, which has: {}", KEYS.join(", ")),
    }
}

/// The name becomes part of a folder's on FAT, which ignores case, and of a URL.
fn name(item: &Item) -> Checked<String> {
    let name = values::text(item)?;
    match values::is_host_name(name) && name.len() <= MAX_NAME_BYTES {
        true => Ok(name.to_ascii_lowercase()),
        false => Err(format!("names a folder, so it must be 1 to {MAX_NAME_BYTES} letters (a to z), digits and inner hyphens")),
    }
}

/// Accepts a list, or one text with commas as on the command line.
fn list<T>(item: &Item, entry: impl Fn(&Item) -> Checked<T>) -> Checked<Vec<T>> {
    let entries = match (item.as_array(), item.as_str()) {
        (Some(list), _) => Vec::from_iter(list.iter().cloned()),
        (_, Some(text)) => text.split(',').map(|part| Value::from(part.trim())).collect(),
        _ => return Err("must be a list, in [brackets]".to_owned()),
    };
    match entries.len() {
        0 => Err("is an empty list; fill it, or leave it out".to_owned()),
        1..=MAX_LIST_ENTRIES => {
            entries.into_iter().map(|value| entry(&Item::Value(value))).collect()
        }
        _ => Err(format!("must have at most {MAX_LIST_ENTRIES} entries")),
    }
}

fn algorithms(item: &Item) -> Checked<String> {
    let term = values::text(item)?;
    pqiot_catalogue::select(&[term]).map_err(|error| format!("has an {error}"))?;
    Ok(term.to_owned())
}

fn pki(item: &Item) -> Checked<String> {
    Ok(values::text(item)?.parse::<Pki>().map_err(invalid)?.to_string())
}

fn link(item: &Item) -> Checked<Link> {
    values::text(item)?.parse().map_err(invalid)
}

/// Each factor has a line of its own, and so its own entry in `refusals`.
fn sweeps(item: &Item, refusals: &mut Vec<Refusal>) -> Checked<Vec<Sweep>> {
    let table = item
        .as_table_like()
        .ok_or("must name its factor, as in sweep.delay = [\"10ms\", \"100ms\"]")?;
    let mut sweeps = Vec::<Sweep>::new();
    for (factor, values) in table.iter() {
        let sweep = list(values, sweep_value).and_then(|values| {
            Sweep::new(factor, values.iter().map(String::as_str)).map_err(invalid)
        });
        match sweep {
            Ok(sweep) => sweeps.push(sweep),
            Err(why) => {
                let Refusal { offset, why } = refusal(table, factor, &why);
                refusals.push(Refusal { offset, why: format!("sweep.{why}") });
            }
        }
    }
    // TOML gives a table's keys no order, and `Loss` beside `loss` would be one factor twice.
    sweeps.sort_by_key(|sweep| sweep.factor);
    match sweeps.windows(2).find(|pair| pair[0].factor == pair[1].factor) {
        Some(pair) => Err(format!("has {} twice", pair[0].factor)),
        None => Ok(sweeps),
    }
}

fn sweep_value(item: &Item) -> Checked<String> {
    match item.as_value() {
        Some(Value::Integer(number)) => Ok(number.value().to_string()),
        Some(Value::Float(number)) => Ok(number.value().to_string()),
        _ => values::text(item).map(str::to_owned),
    }
}

fn invalid(error: anyhow::Error) -> String {
    format!("is not valid: {error:#}")
}

#[cfg(test)]
mod tests {
    use pqiot_runs::{Method, Profile};

    use super::*;
    use crate::parse::parse;

    const EVERY_OPTION: &str = r#"
profile = "quick"
suites = ["cpu", "handshake"]
scenarios = "default, resumed"
algorithms = ["ML-KEM", "X25519*"]
iterations = 7
portable = true
pki = ["mldsa44/mldsa44"]
link = "lte-m,loss=1%"
repeats = 3
sweep.loss = [0, 0.5, "2%"]
sweep.delay = ["100ms", "10ms"]
"#;

    fn messages(errors: Vec<LineError>) -> Vec<String> {
        errors.iter().map(|error| format!("{}: {}", error.line, error.message)).collect()
    }

    #[test]
    fn every_option_is_read_and_survives_printing() {
        let expected = RunOptions {
            name: None,
            profile: Some(Profile::Quick),
            suites: vec![Suite::Cpu, Suite::Handshake],
            scenarios: vec![Method::Default, Method::Resumed],
            algorithms: vec!["ML-KEM".to_owned(), "X25519*".to_owned()],
            iterations: Some(7),
            portable: true,
            pki: vec!["ML-DSA-44/ML-DSA-44".to_owned()],
            link: Some("lte-m,loss=1%".parse().unwrap()),
            repeats: Some(3),
            sweeps: ["delay=10ms,100ms", "loss=0,0.5,2"].map(|text| text.parse().unwrap()).into(),
        };
        assert_eq!(parse_profile(EVERY_OPTION).as_ref(), Ok(&expected));
        assert_eq!(parse_profile(&expected.to_string()).as_ref(), Ok(&expected));

        let card = format!("[[benchmark.runs]]{EVERY_OPTION}[[benchmark.runs]]\nname = 'Second'");
        let settings = parse(&card).unwrap();
        let second = RunOptions { name: Some("second".to_owned()), ..RunOptions::default() };
        assert_eq!(settings.benchmark.runs, [expected, second]);
        assert_eq!(parse(&settings.to_string()), Ok(settings));
    }

    #[test]
    fn flags_override_a_file_option_by_option() {
        let flags = RunOptions {
            algorithms: vec!["Kyber".to_owned()],
            repeats: Some(1),
            sweeps: vec!["delay=1ms,2ms".parse().unwrap()],
            ..RunOptions::default()
        };
        let merged = flags.over(parse_profile(EVERY_OPTION).unwrap());
        assert_eq!((merged.repeats, merged.iterations, merged.portable), (Some(1), Some(7), true));
        assert_eq!(merged.algorithms, ["Kyber"]);
        let sweeps = Vec::from_iter(merged.sweeps.iter().map(Sweep::to_string));
        assert_eq!(sweeps, ["loss=0%,0.5%,2%", "delay=1ms,2ms"]);
    }

    #[test]
    fn each_error_of_a_profile_is_named_with_its_line() {
        for (text, expected) in [
            ("\nsuite = ['cpu']", "2: suite is not an option of a run; the nearest is suites"),
            ("module = 'my.so'", "1: module is not an option of a run, which has: profile, "),
            ("name = 'mine'", "1: name is only for a run in pqiot.toml"),
            ("profile = 'other.toml'", "1: profile must be one of: quick, paper, full"),
            ("# not saved yet", "1: the file sets nothing"),
            ("suites = []", "1: suites is an empty list"),
            ("algorithms = ['p256_mlkem768']", "SecP256r1MLKEM768"),
            ("algorithms = ['ML-KEM-9*']", "1: algorithms has an unmatched pattern"),
            ("repeats = 101", "1: repeats must be a number from 1 to 100"),
            ("pki = 'Kyber512/RSA'", "1: pki is not valid: Kyber512 cannot sign"),
            ("link = 'lora'", "1: link is not valid: unknown link"),
            ("sweep = 'delay=1ms,2ms'", "1: sweep must name its factor"),
            (
                "[sweep]\nmtu = [576, 1500]\ndelay = [10, 20]",
                "3: sweep.delay is not valid: delay must",
            ),
            (
                "sweep.mtu = [576, 1500]\nsweep.jitter = [1, 2]",
                "2: sweep.jitter is not valid: unknown",
            ),
            ("sweep.loss = [0, 1]\nsweep.Loss = [2, 3]", "sweep has loss twice"),
        ] {
            let messages = messages(parse_profile(text).unwrap_err());
            assert!(messages.len() == 1 && messages[0].contains(expected), "{messages:?}");
        }
    }

    #[test]
    fn each_error_of_a_cards_runs_is_named_with_its_line() {
        let text =
            "[[benchmark.runs]]\nname = '../x'\n[[benchmark.runs]]\nname = 'a'\nsuites = 'cpu'\n\
                    link = 'ble'\n[[benchmark.runs]]\nname = 'A'\nenabled = false";
        let expected = [
            "2: [benchmark] runs entry 1: name names a folder",
            "6: [benchmark] runs entry 2: link is for the handshake suite",
            "8: [benchmark] runs entry 3: name is also an earlier run's",
            "9: [benchmark] runs entry 3: enabled is not an option of a run",
        ];
        let found = messages(parse(text).unwrap_err());
        assert_eq!(found.len(), expected.len(), "{found:?}");
        assert!(
            found.iter().zip(expected).all(|(found, start)| found.starts_with(start)),
            "{found:?}"
        );

        for (text, expected) in [
            ("\n[benchmark.runs]\nrepeats = 2", "2: [benchmark] runs must be a list of runs"),
            ("benchmark.runs = [\n{},\n{ repeats = 0 }]", "3: [benchmark] runs entry 2: repeats"),
            (&"[[benchmark.runs]]\n".repeat(33), "must have at most 32 runs"),
        ] {
            let found = messages(parse(text).unwrap_err());
            assert!(found[0].contains(expected), "{found:?}");
        }
    }
}
