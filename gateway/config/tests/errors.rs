//! The type, the line and the message of errors in a config file.
#![cfg(test)]

use std::fs;
use std::path::Path;

use emberwatch_config::text_file::{FileError, LineError, MAX_FILE_BYTES};
use emberwatch_config::{
    Config, ConfigError, DecodeError, EditError, SetupEdit, SetupEntries, SetupSection, TomlError, ValidationError,
    ValueType, parse_toml,
};
use serde_json::json;

const VALID_CONFIG: &str = "data_dir = 'data'\n[[node]]\nname = 'a'\nzone = 'Hall'\nserial = 'port'\n";

/// Returns the error of `VALID_CONFIG` followed by `suffix`, which begins on line 6.
fn get_error(suffix: &str) -> LineError<ConfigError> {
    let text = format!("{VALID_CONFIG}{suffix}");
    Config::from_toml(&text, Path::new("")).unwrap_err().into_line_error(Path::new("site.toml"), &text)
}

#[test]
fn an_error_names_its_line_and_its_remedy() {
    for (suffix, line_number, expected) in [
        ("bawd = 9600", 6, "unknown key `bawd`; did you mean `baud`?"),
        ("baud = '9600'", 6, "`baud` must be a whole number, not text; write a number, true or false without quotes"),
        ("address = 300", 6, "`address` must be from 0 to 255, not 300"),
        ("interval_s = 1e999", 6, "`interval_s` is a number that is too large"),
        ("chips = 'pms5003'", 6, "`chips` must be a list, not text"),
        ("sensors = [\n'co_ppm',\n5,\n]", 8, "`sensors` must be text, not a whole number"),
        ("analog = [\n{ input = 0 },\n]", 7, "`label` is missing"),
        ("formula = 'f'", 6, "move `formula` above the first [section]"),
        ("[[node]]\nname = 'b'", 6, "`zone` is missing"),
        ("[[zone]]\nname = 'Hall'\nprofile = 'kichen'", 8, "unknown value `kichen`; did you mean `kitchen`?"),
        ("[[output]]\nname = 'o'\non = 'watch'\ngpio = 4\npattern = 'temporal-3'", 7, "cannot be a sounder"),
        ("range = { pm25 = 500 }", 6, "\"pm25\" is not the label of a channel with a range; use"),
        ("range.pm2_5_ugm3 = 5", 6, "the top of the range of pm2_5_ugm3 must be"),
        ("range.co_ppm = nan", 6, "the top of the range of co_ppm must be"),
        ("[[zone]]\nname = 'Hall'\nprofile = 'x'", 8, "kitchen, dusty, bathroom, garage, boiler, battery"),
        ("[zone]\nname = 'Hall'", 6, "double brackets"),
        ("[node]", 6, "double brackets"),
        ("[wbe]", 6, "unknown key `wbe`"),
        ("[web]\nport = 80", 7, "did you mean `listen`?"),
        ("[web]\nlisten = 8080", 7, "an address and a port"),
        ("[web]\nlisten = '8080'", 7, "an address and a port"),
        ("[web]\nlisten = 0.0.0.0:8080", 7, "an address and a port"),
        ("[log]\nmost_gb = 1", 7, "did you mean `most_mb`?"),
        ("[log]\nmost_mb = 1", 6, "`most_mb` must be at least 10, not 1"),
        ("[ping]\nevery_s = 0", 7, "`every_s` must not be 0"),
        ("[[notify.contact]]\nname = 'a'\n[[notify.contact]]\nafter_s = 1", 8, "`name` is missing"),
        ("id = “a”", 6, "straight quotes"),
        ("id =\u{a0}'a'", 6, "non-breaking space"),
    ] {
        let error = get_error(suffix);
        assert_eq!(error.line_number, line_number, "{error}");
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_schedule_error_names_the_line_of_its_period() {
    let zone =
        "[[zone]]\nname = 'Hall'\nschedule = [\n{ days = ['sun'], from = '22:00', to = '02:00', profile = 'dusty' },";
    for (period, expected) in [
        ("from = '01:59', to = '03:00', profile = 'kitchen'", "Monday 01:59 to 03:00 overlaps Sunday 22:00 to 02:00"),
        ("days = ['sun'], from = '00:00', to = '24:00', profile = 'garage'", "overlaps Sunday 22:00"),
        ("days = ['tues'], from = '07:00', to = '08:00', profile = 'kitchen'", "did you mean `tue`?"),
        ("days = [], from = '07:00', to = '08:00', profile = 'kitchen'", "`days` is empty"),
        ("from = '7pm', to = '20:00', profile = 'kitchen'", "`from` is not valid: write a time on the 24-hour clock"),
        ("from = '07:00', to = '25:00', profile = 'kitchen'", "`to` is not valid"),
        ("from = 07:00:00, to = '08:00', profile = 'kitchen'", "text goes in quotes"),
        ("from = '07:00', profile = 'kitchen'", "`to` is missing"),
        ("from = '07:00', to = '08:00', profile = 'bathrom'", "did you mean `bathroom`?"),
        ("from = '07:00', to = '08:00', profile = 'boiler'", "must not depend on the clock"),
    ] {
        let error = get_error(&format!("{zone}\n{{ {period} }},\n]"));
        assert_eq!(error.line_number, 10, "{error}");
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(get_error(&format!("{zone}]\nprofile = 'boiler'")).cause, ValidationError::BoilerWithSchedule.into());
}

#[test]
fn an_edit_keeps_the_schedule_of_its_zone_in_either_syntax() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("site.toml");
    for schedule in [
        "schedule = [{ from = '17:00', to = '20:00', profile = 'kitchen' }]\n",
        "[[zone.schedule]]\nfrom = '17:00'\nto = '20:00'\nprofile = 'kitchen'\n",
    ] {
        fs::write(&path, format!("{VALID_CONFIG}[[zone]]\nname = 'Hall'\n{schedule}")).unwrap();
        let values = serde_json::from_value(json!({ "name": "Diner", "profile": "dusty", "floor": null })).unwrap();
        SetupEdit { section: SetupSection::Zone, name: Some("Hall".into()), values }.apply_to_file(&path).unwrap();
        let config = Config::from_file(&path).unwrap();
        let zone = config.find_zone("Diner").unwrap();
        assert_eq!(zone.profile.unwrap().name(), "dusty");
        assert_eq!(zone.periods[0].to_string(), "kitchen from 17:00 to 20:00, every day");
    }
}

#[test]
fn an_error_carries_its_values() {
    let wrong_type = DecodeError::WrongType { expected: ValueType::Integer, actual: ValueType::Float };
    let cause = TomlError::Decode { key: "baud".into(), cause: wrong_type };
    assert_eq!(get_error("baud = 9.6").cause, ConfigError::Toml { cause, hint: None });
    assert_eq!(get_error("address = 33").cause, ValidationError::InvalidBusAddress { address: 33 }.into());
    assert_eq!(Config::from_toml("", Path::new("")).unwrap_err().cause, ConfigError::MissingDataDir);
}

#[test]
fn no_error_contains_a_secret() {
    for suffix in [
        "[mqtt]\npasword = '90210'",
        "[mqtt]\npassword = 90210",
        "[mqtt]\npassword = 90210abc",
        "[mqtt]\npassword = '90210",
        "[mqtt]\npassword = ['90210']",
        "[mqtt]\nhost = 'mqtt://user:90210@broker'",
        "[mqtt]\nhost = 'broker'\nprefix = 'mqtt://user:90210@broker/'",
        "[ping]\nurl = 'ftp://example.org/90210'",
        "[notify]\ncontact = 'https://example.org/90210'",
        "[[notify.contact]]\nname = 'a'\ntoken = 90210.5",
    ] {
        let error = get_error(suffix);
        assert!(!format!("{error} {error:?}").contains("90210"), "{error}");
    }
}

#[test]
fn values_decode_as_they_do_with_the_toml_crate() {
    let text = "a = 0x1f\nb = -1_000\nc = 1_0.5e-1\nd = -inf\ne = 2032-05-01\nf = [[1], { g = \"\\n\" }]\nh.i = true";
    assert_eq!(parse_toml::<toml::Table>(text).unwrap(), toml::from_str::<toml::Table>(text).unwrap());
}

#[test]
fn a_file_that_is_missing_too_large_or_not_utf8_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("site.toml");
    assert!(matches!(Config::from_file(&path), Err(FileError::Unreadable { .. })));
    fs::write(&path, "#".repeat(MAX_FILE_BYTES as usize + 1)).unwrap();
    assert!(matches!(Config::from_file(&path), Err(FileError::TooLarge { .. })));
    fs::write(&path, b"# \xff").unwrap();
    assert!(matches!(Config::from_file(&path), Err(FileError::NotUtf8 { .. })));
}

#[test]
fn a_rejected_edit_leaves_the_file_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("site.toml");
    let text = format!("{VALID_CONFIG}service_date = 2032-05-01\n");
    fs::write(&path, &text).unwrap();
    let apply_edit = |name: &str, baud: u32| {
        let values = Some([("baud".to_owned(), json!(baud))].into());
        SetupEdit { section: SetupSection::Node, name: Some(name.to_owned()), values }.apply_to_file(&path)
    };
    assert!(matches!(apply_edit("b", 9600), Err(EditError::UnknownEntry { .. })));
    assert!(matches!(apply_edit("a", 1), Err(EditError::InvalidAfterEdit { .. })));
    assert_eq!(fs::read_to_string(&path).unwrap(), text);

    apply_edit("a", 9600).unwrap();
    let node = &SetupEntries::from_file(&path).unwrap().nodes[0];
    assert_eq!(node["baud"], 9600);
    assert_eq!(node["service_date"], "2032-05-01");
}
