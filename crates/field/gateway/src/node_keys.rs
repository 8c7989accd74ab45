//! The nodes' keys, as they were last read from their file.

use std::{path::PathBuf, sync::Arc};

use pqiot_device::nodes::Nodes;
use pqiot_problems::Code;

use crate::{latest::Latest, problems::Problems};

/// All clones refer to the same keys.
#[derive(Clone)]
pub struct NodeKeys {
    file: PathBuf,
    current: Latest<Arc<Nodes>>,
    problems: Problems,
}

impl NodeKeys {
    pub fn load(file: PathBuf, problems: Problems) -> Self {
        let keys = Self { file, current: Latest::default(), problems };
        keys.reload();
        keys
    }

    pub fn reload(&self) {
        let read = Nodes::read(&self.file).map_err(Into::into);
        let summary = "cannot read the nodes' keys, and keeps those it has";
        if let Some(nodes) = self.problems.track(Code::KeysInvalid, summary, read) {
            self.current.update(|current| *current = Arc::new(nodes));
        }
    }

    pub fn current(&self) -> Arc<Nodes> {
        self.current.get()
    }
}
