//! Builds the OpenAPI 3.1 document from the routes and their input and output types.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};
use warp::http::Method;

use crate::http::{ErrorResponse, OperationSchema, Route};

pub(super) fn build_document(routes: &[Route]) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for route in routes {
        if let Some(schema) = &route.schema {
            paths[&route.path][route.method.as_str().to_lowercase()] = build_operation(route, schema, &mut generator);
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Emberwatch", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
    })
}

fn build_operation(route: &Route, schema: &OperationSchema, generator: &mut SchemaGenerator) -> Value {
    let output_schema = (schema.build_output_schema)(generator);
    let error_schema = generator.subschema_for::<ErrorResponse>();
    let input_schema = (schema.build_input_schema)(generator);
    let mut operation = json!({
        "summary": schema.summary,
        "security": Vec::from_iter(route.role.map(|role| json!({ "token": [role] }))),
        "responses": {
            "200": { "description": "Success", "content": build_content(schema.media_type, &output_schema) },
            "default": { "description": "Error", "content": build_content("application/json", &error_schema) },
        },
    });
    if route.method == Method::GET {
        operation["parameters"] = build_query_parameters(&input_schema);
    } else {
        let content = build_content("application/json", &input_schema);
        operation["requestBody"] = json!({ "required": true, "content": content });
    }
    operation
}

fn build_content(media_type: &str, schema: &Schema) -> Value {
    json!({ media_type: { "schema": schema } })
}

/// Returns an array with one parameter for each property of `input_schema`.
fn build_query_parameters(input_schema: &Schema) -> Value {
    let required_names = input_schema.get("required").and_then(Value::as_array);
    let properties = input_schema.get("properties").and_then(Value::as_object).into_iter().flatten();
    properties
        .map(|(name, schema)| {
            let is_required = required_names.is_some_and(|names| names.contains(&name.as_str().into()));
            json!({ "name": name, "in": "query", "required": is_required, "schema": schema })
        })
        .collect()
}
