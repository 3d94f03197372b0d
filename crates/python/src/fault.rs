//! Why a call fails, and the exception that goes with it.

use std::io::ErrorKind;

use pyo3::{PyErr, import_exception};
use steplens_formats::{Cause, OpenError};
use steplens_server::ExportError;

import_exception!(steplens._errors, Error);
import_exception!(steplens._errors, Handover);
import_exception!(steplens._errors, InputError);
import_exception!(steplens._errors, NotFoundError);
import_exception!(steplens._errors, UsageError);

#[derive(Debug)]
pub enum Fault {
    NotFound(String),
    Input(String),
    Usage(String),
    /// No fault: this machine has done its turn.
    Handover(Option<Vec<u8>>),
    /// A panic.
    Bug(String),
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::NotFound(message) => NotFoundError::new_err(message),
            Fault::Input(message) => InputError::new_err(message),
            Fault::Usage(message) => UsageError::new_err(message),
            Fault::Handover(part) => Handover::new_err((part,)),
            Fault::Bug(message) => Error::new_err(format!("a bug in steplens: {message}")),
        }
    }
}

impl From<steplens_analysis::Error> for Fault {
    fn from(error: steplens_analysis::Error) -> Self {
        match error {
            steplens_analysis::Error::Request(message) => Self::Usage(message),
            steplens_analysis::Error::Handover(part) => Self::Handover(part),
            error => Self::Input(error.to_string()),
        }
    }
}

impl From<OpenError> for Fault {
    fn from(error: OpenError) -> Self {
        let is_missing = |cause: &Cause| matches!(cause, Cause::Io(error) if error.kind() == ErrorKind::NotFound);
        match &error {
            OpenError::Unreadable(errors) if errors.iter().all(|error| is_missing(&error.cause)) => {
                Self::NotFound(error.to_string())
            }
            _ => Self::Input(error.to_string()),
        }
    }
}

impl From<postcard::Error> for Fault {
    fn from(error: postcard::Error) -> Self {
        Self::Input(format!("the run cannot be passed between machines, as when a trace's path is not UTF-8: {error}"))
    }
}

impl From<ExportError> for Fault {
    fn from(error: ExportError) -> Self {
        match error {
            ExportError::Analysis(error) => error.into(),
            ExportError::TooLarge(_) => Self::Usage(format!("{error}; raise max_mb")),
            ExportError::App(_) => Self::Input(error.to_string()),
        }
    }
}
