//! `pqiot backup` and `pqiot restore`

use std::path::PathBuf;

use anyhow::{Context, Result};
use pqiot_cli::print;
use pqiot_collector::backup;
use pqiot_device::Layout;
use pqiot_os::{make_private_folder, refuse_unless, BadInput};
use pqiot_site::Site;

use crate::queue_export::queue_at;

#[derive(clap::Args)]
pub struct BackupArguments {
    /// A collector's database, or the folder of a site that was served [default: the broker image's]
    #[arg(value_name = "FILE|DIR")]
    source: Option<PathBuf>,
    /// A new file, which only you can read
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn back_up(BackupArguments { source, out }: BackupArguments) -> Result<()> {
    let database = collectors_database(source)?;
    let copied = backup::back_up(&database, &out)?;
    print(format_args!("Backed up {copied} from {} to {}.", database.display(), out.display()))
}

#[derive(clap::Args)]
#[command(allow_missing_positional = true)]
pub struct RestoreArguments {
    /// A site's folder, or a collector's database [default: the broker image's]
    #[arg(value_name = "DIR")]
    target: Option<PathBuf>,
    /// A file that `pqiot backup` wrote
    file: PathBuf,
}

pub fn restore(RestoreArguments { target, file }: RestoreArguments) -> Result<()> {
    refuse_unless!(
        !file.is_dir(),
        "{} is a folder; the order is `pqiot restore DIR FILE`",
        file.display()
    );
    if let Some(site) = target.as_ref().filter(|dir| Site::is_at(dir)) {
        make_private_folder(&Site::data_dir(site))?;
    }
    // A mistyped folder must not become a database, and no other file may pass for a damaged one.
    if let Some(other) = target.as_ref().filter(|path| !path.is_dir() && !backup::is_database(path))
    {
        refuse_unless!(
            other.extension().is_some_and(|extension| extension == "sqlite"),
            "{} is no site's folder or collector's database; a new or damaged database must end in .sqlite",
            other.display()
        );
    }
    let database = collectors_database(target)?;
    let is_new = !database.exists();
    let added = backup::restore(&database, &file)?;
    let which = if is_new { "a new database, " } else { "" };
    print(format_args!("Added {added} to {which}{}.", database.display()))
}

fn collectors_database(place: Option<PathBuf>) -> Result<PathBuf> {
    refuse_unless!(
        queue_at(place.as_deref()).is_none(),
        "that is a gateway, and backups are a collector's; `pqiot export` gives a gateway's readings"
    );
    database_at(place)
}

/// Returns the collector's database that a command's FILE|DIR names.
pub fn database_at(place: Option<PathBuf>) -> Result<PathBuf> {
    Ok(match place {
        Some(dir) if Site::is_at(&dir) => Site::data_dir(&dir).join(pqiot_collector::FILE),
        Some(dir) if dir.is_dir() => dir.join(pqiot_collector::FILE),
        Some(file) => file,
        None => pqiot_os::image_build()
            .map(|_| Layout::under("/".as_ref()).collector.join(pqiot_collector::FILE))
            .context(BadInput("name a collector's database, or a site's folder".to_owned()))?,
    })
}
