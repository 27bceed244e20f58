use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A fault, notice or command error, identified by a stable code and a subject.
pub trait Diagnostic: fmt::Display {
    /// A snake_case identifier that API clients and stored files rely on. Never change or reuse one.
    fn code(&self) -> &str;

    /// The node, channel, file or component concerned, where several can have the same code at once.
    fn subject(&self) -> Option<String>;

    /// Returns the identity used for de-duplication. Details such as an OS error message are not part of it.
    fn to_key(&self) -> DiagnosticKey {
        DiagnosticKey { code: self.code().to_owned(), subject: self.subject() }
    }

    fn to_record(&self) -> DiagnosticRecord {
        DiagnosticRecord { code: self.code().to_owned(), subject: self.subject(), text: self.to_string() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DiagnosticKey {
    code: String,
    subject: Option<String>,
}

/// A fault or notice with its stable code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DiagnosticRecord {
    /// Stable across releases, unlike `text`. It is `unknown` if the writer was a release without codes.
    pub code: String,
    /// The node, channel, file or component concerned.
    pub subject: Option<String>,
    pub text: String,
}

impl DiagnosticRecord {
    const UNKNOWN_CODE: &str = "unknown";

    /// For `text` that was written without a code. The text is then its only identity, so it is also the subject.
    pub(crate) fn from_text(text: String) -> Self {
        Self { code: Self::UNKNOWN_CODE.to_owned(), subject: Some(text.clone()), text }
    }

    pub(crate) fn has_code(&self) -> bool {
        self.code != Self::UNKNOWN_CODE
    }
}

impl fmt::Display for DiagnosticRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
