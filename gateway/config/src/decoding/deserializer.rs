use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, MapAccess, Visitor};
use serde_spanned::de::{SpannedDeserializer, is_spanned};
use toml::Spanned;
use toml::de::{DeFloat, DeInteger, DeTable, DeValue};
use toml_datetime::de::DatetimeDeserializer;

use super::error::{DecodeError, ValueType};

/// A serde deserializer for one value of a parsed TOML document, whose error type is `DecodeError`.
#[derive(Clone, Copy)]
pub(super) struct ValueDeserializer<'de>(pub &'de Spanned<DeValue<'de>>);

impl<'de> ValueDeserializer<'de> {
    fn get_type(self) -> ValueType {
        match self.0.get_ref() {
            DeValue::String(_) => ValueType::String,
            DeValue::Integer(_) => ValueType::Integer,
            DeValue::Float(_) => ValueType::Float,
            DeValue::Boolean(_) => ValueType::Boolean,
            DeValue::Datetime(_) => ValueType::Datetime,
            DeValue::Array(_) => ValueType::Array,
            DeValue::Table(_) => ValueType::Table,
        }
    }

    /// Passes the value to `visitor`, which may accept other types than `expected`, as a float accepts an integer.
    /// If it rejects a value of another type, the error is `WrongType`.
    fn deserialize_as<V: Visitor<'de>>(self, expected: ValueType, visitor: V) -> Result<V::Value, DecodeError> {
        let actual = self.get_type();
        self.deserialize_any(visitor)
            .map_err(|error| if actual == expected { error } else { DecodeError::WrongType { expected, actual } })
    }

    /// Fails if the value is an integer outside `min..=max`.
    fn check_range(self, min: i64, max: u64) -> Result<(), DecodeError> {
        match self.0.get_ref().as_integer().map(parse_integer).transpose()? {
            Some(value) if !(i128::from(min)..=i128::from(max)).contains(&value) => {
                Err(DecodeError::OutOfRange { value, min, max })
            }
            _ => Ok(()),
        }
    }
}

fn parse_integer(integer: &DeInteger) -> Result<i128, DecodeError> {
    i128::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| DecodeError::Overflow)
}

fn parse_float(float: &DeFloat) -> Result<f64, DecodeError> {
    let is_literal_infinity = float.as_str().ends_with("inf");
    let value = float.as_str().parse::<f64>().ok();
    value.filter(|value| !value.is_infinite() || is_literal_infinity).ok_or(DecodeError::Overflow)
}

fn create_map_access<'de>(table: &'de DeTable<'de>) -> impl MapAccess<'de, Error = DecodeError> {
    MapDeserializer::new(table.iter().map(|(key, value)| (&**key.get_ref(), ValueDeserializer(value))))
}

/// Implements each `deserialize_*` method for the `ValueType` that it expects.
macro_rules! deserialize_types {
    ($($method:ident: $expected:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.deserialize_as(ValueType::$expected, visitor)
        }
    )*};
}

/// Implements each `deserialize_*` method for the range of its integer type.
macro_rules! deserialize_integers {
    ($($method:ident: $integer:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.check_range(<$integer>::MIN as i64, <$integer>::MAX as u64)?;
            self.deserialize_as(ValueType::Integer, visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for ValueDeserializer<'de> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0.get_ref() {
            DeValue::String(text) => visitor.visit_borrowed_str(text),
            DeValue::Integer(integer) => {
                let value = parse_integer(integer)?;
                match i64::try_from(value) {
                    Ok(value) => visitor.visit_i64(value),
                    Err(_) => visitor.visit_u64(value.try_into().map_err(|_| DecodeError::Overflow)?),
                }
            }
            DeValue::Float(float) => visitor.visit_f64(parse_float(float)?),
            DeValue::Boolean(flag) => visitor.visit_bool(*flag),
            DeValue::Datetime(datetime) => visitor.visit_map(DatetimeDeserializer::new(*datetime)),
            DeValue::Array(array) => visitor.visit_seq(SeqDeserializer::new(array.iter().map(ValueDeserializer))),
            DeValue::Table(table) => visitor.visit_map(create_map_access(table)),
        }
    }

    /// TOML has no null, so a value that is present is always `Some`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        if is_spanned(name) {
            return visitor.visit_map(SpannedDeserializer::new(self, self.0.span()));
        }
        self.deserialize_as(ValueType::Table, visitor)
    }

    /// A variant is its name as a string, or a table whose only key is that name.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match self.0.get_ref() {
            DeValue::String(name) => visitor.visit_enum((**name).into_deserializer()),
            DeValue::Table(table) if table.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(create_map_access(table)))
            }
            _ => Err(DecodeError::WrongType { expected: ValueType::String, actual: self.get_type() }),
        }
    }

    /// The content of a unit variant in table form is an empty table or array.
    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.0.get_ref() {
            DeValue::Table(table) if table.is_empty() => visitor.visit_unit(),
            DeValue::Array(array) if array.is_empty() => visitor.visit_unit(),
            _ => self.deserialize_any(visitor),
        }
    }

    deserialize_types! {
        deserialize_bool: Boolean, deserialize_f32: Float, deserialize_f64: Float, deserialize_str: String,
        deserialize_string: String, deserialize_seq: Array, deserialize_map: Table
    }

    deserialize_integers! {
        deserialize_u8: u8, deserialize_u16: u16, deserialize_u32: u32, deserialize_u64: u64,
        deserialize_i8: i8, deserialize_i16: i16, deserialize_i32: i32, deserialize_i64: i64
    }

    serde::forward_to_deserialize_any! { char bytes byte_buf unit_struct tuple tuple_struct identifier ignored_any }
}

impl<'de> IntoDeserializer<'de, DecodeError> for ValueDeserializer<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
