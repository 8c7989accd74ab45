//! Errors in a TOML file, by line.

/// An error on one line of a file. It never quotes the line, which may hold a password.
#[derive(Debug, PartialEq)]
pub struct LineError {
    pub line: usize,
    pub message: String,
}

/// Why a part of a value is refused. Its line is not known until the text is at hand.
pub struct Refusal {
    /// Where the part starts. None stands for the whole value.
    pub offset: Option<usize>,
    pub why: String,
}

impl Refusal {
    pub fn in_text(self, text: &str) -> LineError {
        LineError { line: line_at(text, self.offset.unwrap_or(0)), message: self.why }
    }
}

/// Returns the number of the line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// Describes a TOML syntax error, with a hint if it looks like the work of an editor.
pub fn syntax_error(text: &str, error: &toml_edit::TomlError) -> LineError {
    let offset = error.span().map_or(0, |span| span.start);
    let line = line_at(text, offset);
    let content = text.lines().nth(line - 1).unwrap_or_default();
    let message = error.message().trim().replace('\n', "; ");
    let hint = if text.starts_with("{\\rtf") {
        "; this is rich text, so save it as plain text"
    } else if content.contains(['“', '”', '‘', '’', '„']) {
        "; the editor made the quotes curly, and they must be straight: \""
    } else if content.contains('\u{a0}') {
        "; the line has a non-breaking space, so type it again"
    } else if message.contains("escape") {
        "; to keep a backslash as it is, use 'single quotes'"
    } else if content.contains('\r') {
        "; save the file with LF or CRLF line ends"
    } else if content.contains('=') && !content.contains(['"', '\'']) {
        "; text must be in \"quotes\", and a number has no unit"
    } else {
        ""
    };
    LineError { line, message: format!("this is not valid TOML ({message}){hint}") }
}
