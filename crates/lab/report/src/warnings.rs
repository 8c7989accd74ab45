//! What a reader must know before relying on a run's figures.

use pqiot_results::Results;
use pqiot_runs::warnings;

/// Returns the run's warnings, and one for each of its files that was edited.
pub fn all_warnings(results: &Results) -> Vec<String> {
    let edited = results.edited.iter().map(|file| {
        format!(
            "The values in {file} are not those that the run wrote: it has been edited or removed."
        )
    });
    edited.chain(warnings(&results.run)).collect()
}
