//! Loads an ONNX model from a file, or the one that is built into the binary.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use emberwatch_model::Model;

use super::model_probe::probe_model;

const BUILT_IN_MODEL: &[u8] = include_bytes!("../../../../models/default.onnx");

/// Loads the model at `path`, or the built-in model if `path` is `None`.
pub fn load_model(path: Option<&Path>) -> Result<Arc<Model>> {
    load_model_with_bytes(path).map(|(_, model)| model)
}

/// As [`load_model`], and also returns the file's bytes.
pub fn load_model_with_bytes(path: Option<&Path>) -> Result<(Cow<'static, [u8]>, Arc<Model>)> {
    let describe_failure =
        || format!("the model {} is refused", path.unwrap_or(Path::new("that is built in")).display());
    let bytes = match path {
        Some(path) => Cow::Owned(emberwatch_model::read_file(path).with_context(describe_failure)?),
        None => Cow::Borrowed(BUILT_IN_MODEL),
    };
    probe_model(&bytes).with_context(describe_failure)?;
    let model = Model::from_bytes(&bytes).with_context(describe_failure)?;
    Ok((bytes, Arc::new(model)))
}

#[cfg(test)]
mod tests {
    use emberwatch_train::Settings;
    use emberwatch_train::fit::Provenance;

    use super::*;

    #[test]
    fn built_in_model_was_trained_with_the_default_preset() {
        let actual = Provenance::from_manifest(load_model(None).unwrap().manifest()).unwrap().settings;
        let expected = Settings::from_preset("default").unwrap();
        assert_eq!(format!("{actual:#?}"), format!("{expected:#?}"));
    }
}
