//! `pqiot algorithms`

use anyhow::Result;
use pqiot_algorithms::{Kind, CATALOGUE};
use tabled::{builder::Builder, settings::Style};

use crate::{print, print_json};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if arguments.json {
        return print_json(&CATALOGUE);
    }
    let mut table = Builder::new();
    table.push_record([
        "name",
        "kind",
        "status",
        "level",
        "specification",
        "public key",
        "secret key",
        "ciphertext/signature",
        "runs here as",
    ]);
    for algorithm in CATALOGUE {
        let (kind, output_bytes) = match algorithm.kind {
            Kind::Kem { ciphertext_bytes, .. } => ("kem", ciphertext_bytes),
            Kind::Signature { signature_bytes } => ("signature", signature_bytes),
        };
        let labels: Vec<_> = algorithm.implementations.iter().map(|it| it.label()).collect();
        table.push_record([
            algorithm.name.to_owned(),
            kind.to_owned(),
            algorithm.status.to_string(),
            algorithm.nist_level.to_string(),
            algorithm.specification.to_owned(),
            algorithm.public_key_bytes.to_string(),
            algorithm.secret_key_bytes.to_string(),
            output_bytes.to_string(),
            labels.join(", "),
        ]);
    }
    print(table.build().with(Style::blank()))
}
