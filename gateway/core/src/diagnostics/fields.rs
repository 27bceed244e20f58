//! Serde adapters, used as `#[serde(flatten, with = "...")]`, that write a [`Diagnostic`] as text and code.
//!
//! The stored formats and the API define each text field as a plain string, so the code goes in a separate,
//! optional field. Deserialisation gives the type's `Recorded` variant, which keeps the code, subject and text.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::diagnostic::{Diagnostic, DiagnosticRecord};

/// Defines a module that maps one diagnostic to `$text_key`, `code` and `subject`.
macro_rules! define_single_adapter {
    ($module:ident, $text_key:literal) => {
        pub(crate) mod $module {
            use super::*;

            #[derive(Serialize, Deserialize)]
            struct Fields {
                #[serde(rename = $text_key)]
                text: String,
                #[serde(skip_serializing_if = "Option::is_none")]
                code: Option<String>,
                #[serde(skip_serializing_if = "Option::is_none")]
                subject: Option<String>,
            }

            pub fn serialize<S: Serializer>(diagnostic: &impl Diagnostic, serializer: S) -> Result<S::Ok, S::Error> {
                let record = diagnostic.to_record();
                let fields = if record.has_code() {
                    Fields { text: record.text, code: Some(record.code), subject: record.subject }
                } else {
                    Fields { text: record.text, code: None, subject: None }
                };
                fields.serialize(serializer)
            }

            pub fn deserialize<'de, D, T>(deserializer: D) -> Result<T, D::Error>
            where
                D: Deserializer<'de>,
                T: From<DiagnosticRecord>,
            {
                let Fields { text, code, subject } = Fields::deserialize(deserializer)?;
                Ok(T::from(match code {
                    Some(code) => DiagnosticRecord { code, subject, text },
                    None => DiagnosticRecord::from_text(text),
                }))
            }
        }
    };
}

/// Defines a module that maps a list of diagnostics to the strings `$texts_key` and the records `$records_key`.
macro_rules! define_list_adapter {
    ($module:ident, $texts_key:literal, $records_key:literal) => {
        pub(crate) mod $module {
            use super::*;

            #[derive(Serialize, Deserialize, JsonSchema)]
            pub struct Fields {
                #[serde(rename = $texts_key)]
                texts: Vec<String>,
                /// The same entries in the same order, each with its stable code.
                #[serde(rename = $records_key, default)]
                records: Vec<DiagnosticRecord>,
            }

            pub fn serialize<S: Serializer>(list: &[impl Diagnostic], serializer: S) -> Result<S::Ok, S::Error> {
                let records: Vec<DiagnosticRecord> = list.iter().map(Diagnostic::to_record).collect();
                let texts = records.iter().map(|record| record.text.clone()).collect();
                Fields { texts, records }.serialize(serializer)
            }

            pub fn deserialize<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
            where
                D: Deserializer<'de>,
                T: From<DiagnosticRecord>,
            {
                let Fields { texts, mut records } = Fields::deserialize(deserializer)?;
                if records.len() != texts.len() {
                    records = texts.into_iter().map(DiagnosticRecord::from_text).collect();
                }
                Ok(records.into_iter().map(T::from).collect())
            }
        }
    };
}

define_single_adapter!(fault, "fault");
define_single_adapter!(notice, "notice");
define_single_adapter!(command_error, "why");
define_list_adapter!(faults, "faults", "fault_details");
define_list_adapter!(notices, "notices", "notice_details");
define_list_adapter!(latched_faults, "damage", "damage_details");
