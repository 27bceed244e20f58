//! Generates the linker's memory map for the board, and Rust constants from the node's settings file.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use emberwatch_detect::{Feature, UnsafeFormulaError, validate_formula};
use emberwatch_formula::{Formula, Op, Term};
use emberwatch_sensors::{AnalogChannel, AnalogChannelError, validate_analog_channels};
use emberwatch_wire::MAX_ADDRESS;
use serde::Deserialize;

const DEFAULT_FORMULA_PATH: &str = "../../models/default.formula";
/// Arduino's bootloaders occupy the first 64 KB.
const FLASH_ORIGIN: u32 = if cfg!(feature = "qemu") { 0 } else { 0x10000 };
const BOARD_ANALOG_INPUT_COUNT: u8 = if cfg!(feature = "qemu") { 0 } else { 2 };

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Settings {
    address: Option<u8>,
    /// Relative to the settings file.
    formula: Option<PathBuf>,
    analog: Vec<AnalogChannel>,
}

#[derive(Debug, thiserror::Error)]
enum BuildError {
    #[error("OUT_DIR is not set")]
    MissingOutputDirectory,
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {source}", path.display())]
    SettingsSyntax { path: PathBuf, source: toml::de::Error },
    #[error("{}: `address` must be from 1 to {MAX_ADDRESS}, but is {address}", path.display())]
    InvalidAddress { path: PathBuf, address: u8 },
    #[error("{}: {source}", path.display())]
    InvalidAnalogChannel { path: PathBuf, source: AnalogChannelError },
    /// The parser's error borrows the formula's text, so `cause` holds its message.
    #[error("{}: {cause}", path.display())]
    FormulaSyntax { path: PathBuf, cause: String },
    #[error("{}: {source}", path.display())]
    UnsafeFormula { path: PathBuf, source: UnsafeFormulaError },
}

fn main() {
    if let Err(error) = generate_files() {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

fn generate_files() -> Result<(), BuildError> {
    let output_directory = PathBuf::from(env::var_os("OUT_DIR").ok_or(BuildError::MissingOutputDirectory)?);
    write_memory_map(&output_directory)?;
    write_settings_constants(&output_directory)
}

fn write_memory_map(output_directory: &Path) -> Result<(), BuildError> {
    // Both nRF52 boards have at least this much flash and RAM.
    let memory_map =
        format!("MEMORY {{ FLASH : ORIGIN = {FLASH_ORIGIN}, LENGTH = 448K\nRAM : ORIGIN = 0x20000000, LENGTH = 64K }}");
    write_file(output_directory.join("memory.x"), &memory_map)?;
    println!("cargo::rustc-link-search={}", output_directory.display());
    // Without --nmagic, the ELF header is part of a loaded segment, and flashing it overwrites the bootloader.
    println!("cargo::rustc-link-arg=--nmagic");
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}

fn write_settings_constants(output_directory: &Path) -> Result<(), BuildError> {
    println!("cargo::rerun-if-env-changed=EMBERWATCH_NODE");
    let settings_path = PathBuf::from(env::var_os("EMBERWATCH_NODE").unwrap_or_default());
    let Settings { address, formula, analog } =
        if settings_path == Path::new("") { Settings::default() } else { read_settings(&settings_path)? };
    let formula_path = formula.map_or(DEFAULT_FORMULA_PATH.into(), |path| settings_path.with_file_name(path));
    let formula = read_formula(formula_path)?;
    let terms = formula.terms();
    let expression = compile_formula(terms);
    // The derived `Debug` output of each value is a Rust expression for that value.
    let constants = format!(
        "pub const BUS_ADDRESS: Option<u8> = {address:?};
        pub const ANALOG_CHANNELS: &[AnalogChannel] = &{analog:?};
        pub const FORMULA_TERMS: &[Term] = &{terms:?};
        pub const FORMULA: CompiledFormula = |inputs| {expression};"
    );
    write_file(output_directory.join("settings.rs"), &constants)
}

/// Returns a Rust expression over `inputs` that performs the interpreter's operations on the validated `terms`.
///
/// The image then links only the operators that the formula uses. The interpreter with all of them takes about 10 KB.
fn compile_formula(terms: &[Term]) -> String {
    let mut operands: Vec<String> = Vec::new();
    for term in terms {
        let expression = match term {
            Term::Op(op) => {
                let mut arguments = operands.split_off(operands.len() - op.arity());
                // A unary operator ignores its second argument.
                arguments.resize(2, "0.0".into());
                match op {
                    Op::Sqrt => format!("crate::fpu::compute_sqrt(f32::abs({}))", arguments[0]),
                    _ => format!("{op:?}.apply({})", arguments.join(", ")),
                }
            }
            leaf => format!("({leaf:?}).evaluate_leaf(inputs)"),
        };
        operands.push(expression);
    }
    operands.concat()
}

fn read_settings(path: &Path) -> Result<Settings, BuildError> {
    let settings: Settings = toml::from_str(&read_input_file(path)?)
        .map_err(|source| BuildError::SettingsSyntax { path: path.into(), source })?;
    if let Some(address) = settings.address
        && !(1..=MAX_ADDRESS).contains(&address)
    {
        return Err(BuildError::InvalidAddress { path: path.into(), address });
    }
    validate_analog_channels(&settings.analog, BOARD_ANALOG_INPUT_COUNT)
        .map_err(|source| BuildError::InvalidAnalogChannel { path: path.into(), source })?;
    Ok(settings)
}

fn read_formula(path: PathBuf) -> Result<Formula, BuildError> {
    let text = read_input_file(&path)?;
    let formula = Formula::parse(&text, |name| Feature::from_name(name).map(|feature| feature as u16))
        .map_err(|error| BuildError::FormulaSyntax { path: path.clone(), cause: error.to_string() })?;
    validate_formula(formula.as_view()).map_err(|source| BuildError::UnsafeFormula { path, source })?;
    Ok(formula)
}

/// Returns the text at `path` without a byte order mark, and makes Cargo rerun this script when the file changes.
fn read_input_file(path: &Path) -> Result<String, BuildError> {
    println!("cargo::rerun-if-changed={}", path.display());
    let text = fs::read_to_string(path).map_err(|source| BuildError::Io { path: path.into(), source })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn write_file(path: PathBuf, contents: &str) -> Result<(), BuildError> {
    fs::write(&path, contents).map_err(|source| BuildError::Io { path, source })
}
