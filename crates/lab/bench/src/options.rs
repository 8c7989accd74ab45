//! Turns a run's options into a plan, for `pqiot bench` and for a gateway's boot.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_catalogue::{Algorithm, CATALOGUE};
use pqiot_config::RunOptions;
use pqiot_pki::Pki;
use pqiot_runs::Suite;

use crate::{check::BadPlan, m4_plan::M4Plan, plan::Plan};

impl Plan {
    /// The plan has a broker of its own, and no power sensor.
    pub fn from_options(options: &RunOptions) -> Result<Self> {
        let mut plan = Self::new(options.profile.unwrap_or_default());
        if !options.suites.is_empty() {
            plan.suites.push(Suite::M4);
            plan.suites.retain(|suite| options.suites.contains(suite));
        }
        if !options.algorithms.is_empty() {
            plan.algorithms = pqiot_catalogue::select(&options.algorithms).map_err(|error| {
                BadPlan(format!(
                    "{error}.\nAn algorithm of your own needs its file too, as --module FILE"
                ))
            })?;
        }
        if let Some(iterations) = options.iterations {
            plan.set_iterations(iterations);
        }
        if !options.scenarios.is_empty() {
            plan.set_methods(options.scenarios.clone());
        }
        let parse = |text: &String| {
            text.parse().with_context(|| BadPlan(format!("the PKI {text:?} is not valid")))
        };
        let pkis: Vec<Pki> = options.pki.iter().map(parse).collect::<Result<_>>()?;
        if let Some(&first) = pkis.first() {
            plan.set_pkis(first, &pkis);
        }
        plan.portable = options.portable;
        plan.link.clone_from(&options.link);
        plan.sweeps.clone_from(&options.sweeps);
        plan.repeats = options.repeats.unwrap_or(plan.repeats);
        Ok(plan)
    }

    /// Adds the m4 suite, with its firmware for QEMU or its board's port. `options` are those that
    /// the plan was made from. If they name no suite, this is the only one.
    pub fn add_m4(&mut self, target: PathBuf, options: &RunOptions) -> Result<()> {
        self.suites.retain(|&suite| suite != Suite::M4 && !options.suites.is_empty());
        if options.algorithms.is_empty() {
            let mut all = Vec::from_iter(M4Plan::algorithms());
            all.extend(self.algorithms.iter().filter(|_| !self.suites.is_empty()));
            let is_wanted = |known: &&Algorithm| all.iter().any(|wanted| wanted.name == known.name);
            self.algorithms = CATALOGUE.iter().filter(is_wanted).collect();
        }
        if !self.suites.contains(&Suite::Handshake) {
            self.set_pkis(Pki::for_benchmarks(), &[]);
        }
        self.suites.push(Suite::M4);
        let pkis = options.pki.iter().map(|pki| pki.parse()).collect::<Result<_>>()?;
        self.m4 = Some(M4Plan::new(std::path::absolute(target)?, pkis));
        Ok(())
    }
}
