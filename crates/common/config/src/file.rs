//! Finds and reads the file as people save it.

use std::{
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    parse::{line_at, parse, Mistake},
    Settings,
};

const LARGEST: u64 = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub struct BadSettings {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug)]
enum Fault {
    File(String),
    Lines(Vec<Mistake>),
}

impl fmt::Display for BadSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path = self.path.display();
        match &self.fault {
            Fault::File(what) => write!(f, "{path}: {what}"),
            Fault::Lines(mistakes) => {
                let lines =
                    mistakes.iter().map(|it| format!("{path}, line {}: {}", it.line, it.what));
                f.write_str(&lines.collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

impl BadSettings {
    /// Names the file without its folder, for a reader who sees that folder elsewhere.
    pub fn without_folder(mut self) -> Self {
        self.path = self.path.file_name().unwrap_or_default().into();
        self
    }
}

/// A good settings file.
#[derive(Debug)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub text: String,
    pub settings: Settings,
}

/// Of any TOML file that people edit.
pub fn read_text(path: &Path) -> Result<String, BadSettings> {
    read(path, Ok)
}

/// Gives `parse` the file's text.
pub fn read<T>(
    path: &Path,
    parse: impl FnOnce(String) -> Result<T, Vec<Mistake>>,
) -> Result<T, BadSettings> {
    let bytes = read_bytes(path)
        .map_err(|what| BadSettings { path: path.to_owned(), fault: Fault::File(what) })?;
    understand(path, &bytes, parse)
}

/// The same, for a file that has been read already.
pub fn understand<T>(
    path: &Path,
    bytes: &[u8],
    parse: impl FnOnce(String) -> Result<T, Vec<Mistake>>,
) -> Result<T, BadSettings> {
    decode(bytes)
        .and_then(|text| parse(text).map_err(Fault::Lines))
        .map_err(|fault| BadSettings { path: path.to_owned(), fault })
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self, BadSettings> {
        read(path, |text| Self::parse(path, text))
    }

    pub fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Self, BadSettings> {
        understand(path, bytes, |text| Self::parse(path, text))
    }

    fn parse(path: &Path, text: String) -> Result<Self, Vec<Mistake>> {
        Ok(Self { path: path.to_owned(), settings: parse(&text)?, text })
    }

    /// Reads `path`, or its twin with the `.txt` that editors add unseen. Where both exist,
    /// one that sets nothing (the card's template) gives way to the other.
    pub fn find(path: &Path) -> Result<Option<Self>, BadSettings> {
        let mut twin = path.as_os_str().to_owned();
        twin.push(".txt");
        let read = |path: &Path| path.exists().then(|| Self::read(path)).transpose();
        match (read(path)?, read(twin.as_ref())?) {
            (Some(plain), Some(txt)) if plain.settings == Settings::default() => Ok(Some(txt)),
            (Some(plain), Some(txt)) if ![&plain.settings, &Settings::default()].contains(&&txt.settings) => Err(BadSettings {
                path: txt.path,
                fault: Fault::File("its settings differ from those in the file without .txt; delete one of the two".to_owned()),
            }),
            (plain, txt) => Ok(plain.or(txt)),
        }
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    match read {
        Err(error) => Err(format!("cannot be read ({error})")),
        Ok(len) if len as u64 > LARGEST => {
            Err("is larger than 64 KiB, the limit for settings".to_owned())
        }
        Ok(_) => Ok(bytes),
    }
}

/// UTF-8, or what a byte-order mark says. No encoding is guessed: a wrong guess would silently
/// change a network's name.
fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    match text.find([char::REPLACEMENT_CHARACTER, '\0']).filter(|_| damaged || text.contains('\0'))
    {
        Some(offset) => Err(Fault::Lines(vec![Mistake {
            line: line_at(&text, offset),
            what: "this is not UTF-8 text; save the file again, with UTF-8 as its encoding"
                .to_owned(),
        }])),
        None => Ok(text.into_owned()),
    }
}
