//! A mounted boot partition, or a folder. Old files are wiped, since anyone can undelete from FAT.

use std::path::Path;

use anyhow::Result;
use pqiot_os::{make_private_folder, read_if_exists, remove_secret, replace_secret};

use crate::volume::Volume;

pub struct Folder<'a>(pub &'a Path);

impl Volume for Folder<'_> {
    fn exists(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read_if_exists(&self.0.join(name))
    }

    fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.0.join(name);
        path.parent().map_or(Ok(()), make_private_folder)?;
        replace_secret(&path, content)
    }

    fn remove(&self, name: &str) -> Result<()> {
        remove_secret(&self.0.join(name))
    }
}
