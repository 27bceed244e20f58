//! Applies an edit to the syntax tree of the config file.

use serde_json::Value as JsonValue;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::error::EditError;
use super::setup::{EntryValues, SetupEdit, SetupSection};

/// Keys that are inserted before the others, as in the set-up page's forms. A JSON object has no order.
const LEADING_KEYS: [&str; 3] = ["zone", "on", "role"];
/// Each section with its key that holds a zone name, or an array of them.
const ZONE_NAME_KEYS: [(SetupSection, &str); 4] = [
    (SetupSection::Node, "zone"),
    (SetupSection::Input, "zone"),
    (SetupSection::Output, "zones"),
    (SetupSection::Zone, "name"),
];

/// Returns `text` with `edit` applied. The result is not validated.
pub(super) fn edit_text(text: &str, edit: &SetupEdit) -> Result<String, EditError> {
    let mut document: DocumentMut = text.parse().map_err(|cause| EditError::Syntax { cause })?;
    let index = find_or_append_entry(&mut document, edit)?;
    let entry = list_entries(&mut document, edit.section).remove(index);
    let old_zone = get_string(entry, "zone").to_owned();
    if let Some(values) = &edit.values {
        set_values(entry, values);
        let new_name = get_string(entry, "name").to_owned();
        let new_zone = get_string(entry, "zone").to_owned();
        match (edit.section, &edit.name) {
            (SetupSection::Zone, Some(old_name)) => rename_zone(&mut document, old_name, &new_name),
            // Moving a zone's only node to a new zone renames the zone.
            (SetupSection::Node, Some(_))
                if count_nodes(&mut document, &old_zone) == 0 && count_nodes(&mut document, &new_zone) == 1 =>
            {
                rename_zone(&mut document, &old_zone, &new_zone)
            }
            _ => {}
        }
    } else {
        remove_entry(&mut document, edit.section, index);
    }
    remove_zone_if_empty(&mut document, &old_zone);
    Ok(document.to_string())
}

/// Returns the index, within its section, of the entry that `edit` applies to.
fn find_or_append_entry(document: &mut DocumentMut, edit: &SetupEdit) -> Result<usize, EditError> {
    let section = edit.section;
    let Some(name) = &edit.name else { return append_entry(document, section, "") };
    match find_entry(document, section, name) {
        Some(index) => Ok(index),
        // A zone exists as soon as a node names it, so it may have no entry yet.
        None if section == SetupSection::Zone => append_entry(document, section, name),
        None => Err(EditError::UnknownEntry { section, name: name.clone() }),
    }
}

/// Returns the entries of `section`, whether they are written as `[[node]]` or as `node = [{ ... }]`.
fn list_entries(document: &mut DocumentMut, section: SetupSection) -> Vec<&mut dyn TableLike> {
    match document.get_mut(section.as_str()) {
        Some(Item::ArrayOfTables(tables)) => tables.iter_mut().map(|table| table as _).collect(),
        Some(Item::Value(Value::Array(values))) => {
            values.iter_mut().filter_map(Value::as_inline_table_mut).map(|table| table as _).collect()
        }
        _ => Vec::new(),
    }
}

fn find_entry(document: &mut DocumentMut, section: SetupSection, name: &str) -> Option<usize> {
    list_entries(document, section).iter().position(|entry| get_string(*entry, "name") == name)
}

fn count_nodes(document: &mut DocumentMut, zone: &str) -> usize {
    list_entries(document, SetupSection::Node).iter().filter(|node| get_string(**node, "zone") == zone).count()
}

/// Returns an empty string if `key` is absent or is not a string.
fn get_string<'a>(entry: &'a dyn TableLike, key: &str) -> &'a str {
    entry.get(key).and_then(Item::as_str).unwrap_or_default()
}

/// Appends an entry that has only a `name`, and returns its index.
fn append_entry(document: &mut DocumentMut, section: SetupSection, name: &str) -> Result<usize, EditError> {
    match document.entry(section.as_str()).or_insert(Item::ArrayOfTables(ArrayOfTables::new())) {
        Item::ArrayOfTables(tables) => tables.push(Table::from_iter([("name", name)])),
        Item::Value(Value::Array(values)) => values.push(InlineTable::from_iter([("name", name)])),
        _ => return Err(EditError::SectionNotArray { section }),
    }
    Ok(list_entries(document, section).len() - 1)
}

/// Removes an entry. The comments above it may describe other entries too, so they move to the end of the file.
fn remove_entry(document: &mut DocumentMut, section: SetupSection, index: usize) {
    let prefix = match document.get_mut(section.as_str()) {
        Some(Item::ArrayOfTables(tables)) => tables.remove(index).decor().prefix().cloned(),
        Some(Item::Value(Value::Array(values))) => values.remove(index).decor().prefix().cloned(),
        _ => None,
    };
    if let Some(comments) = prefix.as_ref().and_then(|prefix| prefix.as_str())
        && comments.contains('#')
    {
        document.set_trailing(format!("{}{}\n", document.trailing().as_str().unwrap_or_default(), comments.trim_end()));
    }
}

/// Removes the `[[zone]]` entry of `zone` if no node is left in it.
fn remove_zone_if_empty(document: &mut DocumentMut, zone: &str) {
    if count_nodes(document, zone) == 0
        && let Some(index) = find_entry(document, SetupSection::Zone, zone)
    {
        remove_entry(document, SetupSection::Zone, index);
    }
}

fn rename_zone(document: &mut DocumentMut, old_name: &str, new_name: &str) {
    for (section, key) in ZONE_NAME_KEYS {
        for entry in list_entries(document, section) {
            let names: Vec<&mut Value> = match entry.get_mut(key).and_then(Item::as_value_mut) {
                Some(Value::Array(names)) => names.iter_mut().collect(),
                Some(name) => vec![name],
                None => continue,
            };
            for name in names.into_iter().filter(|name| name.as_str() == Some(old_name)) {
                replace_value(name, new_name.into());
            }
        }
    }
}

/// Sets each key of `values` in `entry`, and removes each key whose value is null.
fn set_values(entry: &mut dyn TableLike, values: &EntryValues) {
    let mut values: Vec<_> = values.iter().collect();
    values.sort_by_key(|(key, _)| !LEADING_KEYS.contains(&key.as_str()));
    for (key, value) in values {
        let Some(new_value) = convert_to_toml(value) else {
            entry.remove(key);
            continue;
        };
        if let Some(old_value) = entry.get_mut(key).and_then(Item::as_value_mut) {
            replace_value(old_value, new_value);
        } else {
            entry.insert(key, Item::Value(new_value));
        }
    }
}

/// Keeps the comment beside `old_value`. If both values are equal, it also keeps the quoting and number format.
fn replace_value(old_value: &mut Value, mut new_value: Value) {
    let parse_value = |value: &Value| value.clone().decorated("", "").to_string().parse::<toml::Value>().ok();
    // `floor = 2` and `floor = "2"` are equivalent.
    let is_same_number = old_value.as_integer().is_some_and(|number| new_value.as_str() == Some(&number.to_string()));
    if parse_value(old_value) != parse_value(&new_value) && !is_same_number {
        *new_value.decor_mut() = old_value.decor().clone();
        *old_value = new_value;
    }
}

/// Returns `None` for null, which TOML cannot represent. A null inside an array or an object is omitted.
fn convert_to_toml(value: &JsonValue) -> Option<Value> {
    Some(match value {
        JsonValue::Null => return None,
        JsonValue::Bool(flag) => (*flag).into(),
        JsonValue::Number(number) => number.as_i64().map(Value::from).or(number.as_f64().map(Value::from))?,
        JsonValue::String(text) => text.into(),
        JsonValue::Array(items) => items.iter().filter_map(convert_to_toml).collect::<Array>().into(),
        JsonValue::Object(fields) => {
            let fields = fields.iter().filter_map(|(key, value)| Some((key, convert_to_toml(value)?)));
            fields.collect::<InlineTable>().into()
        }
    })
}
