//! The machine and the software.

use std::collections::BTreeSet;

use pqiot_runs::{is_emulated, machine_name, Range, Run, Suite, COMMIT_KEY};

use super::words::{counted, list, versioned};
use crate::{
    data::{in_catalogue, Data},
    m4::M4,
};

/// The names of the libraries of algorithms, and their keys in `versions`.
const LIBRARIES: [(&str, &str); 3] =
    [("liboqs", "liboqs"), ("PQClean", "pqclean"), ("AWS-LC", "awslc")];
/// The families whose code is that of `versions.modules`.
const OLDER_FAMILIES: [&str; 3] = ["NewHope", "ThreeBears", "SIKE"];

pub fn sentences(data: &Data) -> Vec<String> {
    let (run, used) = (data.run, used_libraries(data));
    let mut sentences = vec![format!("We measured with {} on {}.", program(run), machine(run))];
    sentences.extend(algorithms(data));
    if M4::is_alone_in(data) {
        return sentences;
    }
    sentences.extend(conditions(run));
    sentences.extend(pqiot_runs::gateway_note(run));
    sentences.extend(libraries(run, &used));
    sentences.extend(compilers(run, &used));
    if run.settings.portable {
        sentences.push("The libraries' vector code was turned off.".to_owned());
    }
    sentences.extend(run.algorithms.iter().filter_map(|facts| {
        let module = facts.module.as_ref()?;
        Some(format!(
            "{} came from a separate module (SHA-256 {}), compiled for {} by {} with the flags {}.",
            facts.name, module.sha256, module.target, module.compiler, module.flags
        ))
    }));
    sentences
}

/// Names the algorithms that have figures or, if they are many, their families.
fn algorithms(data: &Data) -> Option<String> {
    const MAX_NAMED: usize = 16;
    let has_figures =
        |name: &str| data.summaries().iter().any(|summary| summary.of.algorithm == name);
    let measured = Vec::from_iter(data.algorithms.iter().filter(|facts| has_figures(&facts.name)));
    if measured.len() <= MAX_NAMED {
        let names = list(measured.iter().map(|facts| &facts.name));
        return (!names.is_empty()).then(|| format!("The run covered {names}."));
    }
    let mut families = Vec::from_iter(measured.iter().map(|facts| &facts.family));
    families.dedup();
    Some(format!("The run covered {} parameter sets of {}.", measured.len(), list(families)))
}

fn program(run: &Run) -> String {
    let commit = run.versions.get(COMMIT_KEY).map_or("unknown", String::as_str);
    let source = match commit.rsplit_once('-') {
        Some((hash, "dirty")) => format!("commit {hash}, with local changes"),
        Some((hash, "archive")) => format!("from a source archive of commit {hash}"),
        _ if commit == "unknown" => "commit not recorded".to_owned(),
        _ => format!("commit {commit}"),
    };
    format!("{} ({source})", versioned(run, "pqiot", "pqiot"))
}

fn machine(run: &Run) -> String {
    let (machine, name) = (&run.machine, machine_name(run));
    let kind = match machine.board {
        _ if is_emulated(run) => name,
        Some(_) => format!("a {name}"),
        None if machine.virtual_machine => "a virtual machine".to_owned(),
        None => "a computer".to_owned(),
    };
    let processor = machine.cpu.clone().filter(|cpu| !kind.contains(cpu));
    let parts = [machine.architecture.clone(), counted(machine.cores, "core")];
    let parts = Vec::from_iter(processor.into_iter().chain(parts)).join(", ");
    let image = machine.image.as_ref().map(|build| format!("pqiot's image {build}"));
    let system = image.or(machine.os.clone()).into_iter();
    let system = list(system.chain([format!("Linux {}", machine.kernel)]));
    format!("{kind} ({parts}) running {system}")
}

fn conditions(run: &Run) -> Option<String> {
    let conditions = &run.conditions;
    let range = |what, range: Option<Range>, unit| {
        range.map(|Range { min, max }| match min.round() == max.round() {
            true => format!("{what} was {min:.0} {unit}"),
            false => format!("{what} was {min:.0} to {max:.0} {unit}"),
        })
    };
    let known = [
        conditions.governor.as_ref().map(|governor| format!("the CPU governor was {governor}")),
        range("the clock rate", conditions.frequency_mhz, "MHz"),
        range("the temperature", conditions.temperature_celsius, "°C"),
    ];
    let known = list(known.into_iter().flatten());
    (!known.is_empty()).then(|| format!("During the run, {known}."))
}

/// A PKI's signatures count too, though they have no samples of their own.
fn used_libraries<'a>(data: &'a Data) -> BTreeSet<&'a str> {
    let signatures = data.run.connections.iter().flat_map(|over| over.pki.split('/'));
    let of_pkis = signatures.filter_map(in_catalogue).map(|known| known.primary().library());
    let here = data.summaries().iter().filter(|summary| summary.of.suite != Suite::M4);
    let mut used = BTreeSet::from_iter(here.map(|summary| summary.of.library()));
    of_pkis.for_each(|library| _ = used.insert(library));
    used
}

fn libraries(run: &Run, used: &BTreeSet<&str>) -> Option<String> {
    // OpenSSL's version begins with its name, and ends with its date.
    let openssl = run.versions.get("openssl");
    let openssl = openssl.map(|version| Vec::from_iter(version.split(' ').take(2)).join(" "));
    let libraries = LIBRARIES.into_iter().filter(|(_, key)| used.contains(key));
    let libraries = libraries.map(|(name, key)| versioned(run, name, key));
    let is_measured = |family: &&str| run.algorithms.iter().any(|facts| facts.family == *family);
    let older = Some(list(OLDER_FAMILIES.into_iter().filter(is_measured)));
    let older = older.filter(|families| !families.is_empty());
    let older =
        older.map(|families| versioned(run, &format!("older releases for {families}"), "modules"));
    let all = list(openssl.into_iter().chain(libraries).chain(older));
    (!all.is_empty()).then(|| format!("The cryptography came from {all}."))
}

fn compilers(run: &Run, used: &BTreeSet<&str>) -> Option<String> {
    let compiler = |language: &str| {
        let setting = |name| run.build.get(&format!("{language}_{name}"));
        Some(format!("{} with {}", setting("compiler")?, setting("flags")?))
    };
    let liboqs = run.build.get("liboqs_options").filter(|_| used.contains("liboqs"));
    Some(format!(
        "OpenSSL was the system's build; pqiot and its other libraries were compiled by {}, and by {}{}.",
        compiler("c")?,
        compiler("rust")?,
        liboqs.map(|options| format!("; liboqs had the options {options}")).unwrap_or_default()
    ))
}
