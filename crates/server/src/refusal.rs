//! A request that gets no answer, and why.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use steplens_analysis::Error;

#[derive(Clone, Debug)]
pub struct Refusal(pub StatusCode, pub String);

impl Refusal {
    pub fn bad_request(reason: impl Into<String>) -> Self {
        Self(StatusCode::BAD_REQUEST, reason.into())
    }

    pub fn not_found(reason: impl Into<String>) -> Self {
        Self(StatusCode::NOT_FOUND, reason.into())
    }

    pub fn unreadable(reason: impl Into<String>) -> Self {
        Self(StatusCode::UNPROCESSABLE_ENTITY, reason.into())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(reason) => Self::bad_request(reason),
            Error::Input(error) => Self::unreadable(error.to_string()),
            Error::Output(_) | Error::Handover(_) => Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            Error::Cancelled => Self(StatusCode::REQUEST_TIMEOUT, error.to_string()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, [(header::CONTENT_TYPE, "application/json")], serde_json::json!({"error": self.1}).to_string())
            .into_response()
    }
}
