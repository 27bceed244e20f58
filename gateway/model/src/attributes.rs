//! Typed access to the attributes of an ONNX node.

use tract_onnx::pb::{AttributeProto, NodeProto};

use crate::error::EnsembleError;

/// Each `get_*` method returns an empty slice if the attribute is absent.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a>(pub &'a NodeProto);

impl<'a> Attributes<'a> {
    pub fn find_attribute(self, name: &str) -> Option<&'a AttributeProto> {
        self.0.attribute.iter().find(|attribute| attribute.name == name)
    }

    pub fn get_ints(self, name: &str) -> &'a [i64] {
        self.find_attribute(name).map_or(&[], |attribute| &attribute.ints)
    }

    pub fn get_floats(self, name: &str) -> &'a [f32] {
        self.find_attribute(name).map_or(&[], |attribute| &attribute.floats)
    }

    pub fn get_strings(self, name: &str) -> &'a [Vec<u8>] {
        self.find_attribute(name).map_or(&[], |attribute| &attribute.strings)
    }

    /// Like `get_ints`, but fails unless the attribute has `length` elements.
    pub fn require_ints(self, name: &'static str, length: usize) -> Result<&'a [i64], EnsembleError> {
        require_length(name, self.get_ints(name), length)
    }

    /// Like `get_floats`, but fails unless the attribute has `length` elements.
    pub fn require_floats(self, name: &'static str, length: usize) -> Result<&'a [f32], EnsembleError> {
        require_length(name, self.get_floats(name), length)
    }
}

fn require_length<'a, T>(name: &'static str, values: &'a [T], expected: usize) -> Result<&'a [T], EnsembleError> {
    if values.len() != expected {
        return Err(EnsembleError::AttributeLength { name, expected, actual: values.len() });
    }
    Ok(values)
}
