//! One implementation of one algorithm, in a form that can be sent to a worker.

use anyhow::Result;
use pqiot_algorithms::{Algorithm, Implementation, Workload, CATALOGUE};
use pqiot_results::{Scenario, Series, Suite};
use serde::{Deserialize, Serialize};

/// Positions in the catalogue, which both sides share: a worker is this same program.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Subject {
    algorithm: usize,
    implementation: usize,
}

impl Subject {
    /// The one that TLS uses comes first.
    pub fn all_of(algorithm: &Algorithm) -> impl Iterator<Item = Self> {
        let implementations = 0..algorithm.implementations.len();
        let position = CATALOGUE.iter().position(|it| it.name == algorithm.name);
        let algorithm = position.expect("every algorithm is in the catalogue");
        implementations.map(move |implementation| Self { algorithm, implementation })
    }

    pub fn algorithm(self) -> &'static Algorithm {
        &CATALOGUE[self.algorithm]
    }

    pub fn implementation(self) -> &'static Implementation {
        &self.algorithm().implementations[self.implementation]
    }

    pub fn workload(self) -> Result<Box<dyn Workload>> {
        Ok(self.implementation().workload(self.algorithm())?)
    }

    /// It names only the library, until a worker tells the code path.
    pub fn series(self, suite: Suite, scenario: Scenario) -> Series {
        Series {
            suite,
            algorithm: self.algorithm().name.to_owned(),
            implementation: self.implementation().library().to_owned(),
            scenario,
        }
    }
}
