//! The parts of the answer, side by side.

use serde::Serialize;

use super::{modules, overhead::overhead, recommendation::Recommendation, trust::Trust};
use crate::{
    contrast::Contrast,
    data::Data,
    library,
    m4::{self, M4},
};

#[derive(Debug, Serialize)]
pub struct Answer {
    pub machine: String,
    pub trust: Trust,
    pub recommendation: Recommendation,
    /// What post-quantum costs against classical. With no baseline it has only a headline.
    pub overhead: Contrast,
    /// What the choice of library costs, if the run has one algorithm in two.
    pub library: Option<Contrast>,
    /// How the user's own modules compare.
    pub modules: Vec<String>,
    pub m4: Vec<String>,
    /// If so, the run cannot say what a gateway should use.
    pub has_only_m4: bool,
}

impl Answer {
    pub fn of(data: &Data) -> Self {
        let recommendation = Recommendation::of(data);
        Self {
            machine: m4::subject_of(data.run),
            trust: Trust::of(data),
            overhead: overhead(data, &recommendation),
            library: library::finding(data, recommendation.algorithm.as_deref()),
            modules: modules::sentences(data, recommendation.algorithm.as_deref()),
            m4: M4::of(data).map(|m4| m4.sentences()).unwrap_or_default(),
            has_only_m4: M4::is_alone_in(data),
            recommendation,
        }
    }
}
