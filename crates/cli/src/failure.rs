//! How a command fails, and the exit status that goes with it.

use std::io;
use std::process::ExitCode;

use steplens_analysis::Error;
use steplens_formats::OpenError;
use steplens_formats::rapids::ConvertError;

use crate::terminal;

#[derive(Debug)]
pub enum Failure {
    /// An input or the environment is at fault. One line for each fault.
    Input(Vec<String>),
    /// The command line asks for something that cannot be.
    Usage(String),
    /// The output could not be written.
    Output(io::Error),
    /// The new run is too slow.
    Regression(String),
}

impl Failure {
    /// An input or the environment has one fault.
    pub fn input(fault: impl ToString) -> Self {
        Self::Input(vec![fault.to_string()])
    }

    /// Tells the user, and gives the exit status.
    pub fn announce(self) -> ExitCode {
        let (messages, status) = match self {
            // The reader has all that it wants, as with `| head`.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::SUCCESS,
            Self::Output(error) => (vec![format!("cannot write the output: {error}")], 1),
            Self::Input(messages) => (messages, 1),
            Self::Usage(message) => (vec![message], 2),
            Self::Regression(message) => (vec![message], 3),
        };
        messages.iter().for_each(|message| terminal::error(message));
        ExitCode::from(status)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(message) => Self::Usage(message),
            Error::Input(error) => Self::input(error),
            Error::Output(error) => Self::Output(error),
            Error::Handover(_) | Error::Cancelled => Self::input(error),
        }
    }
}

impl From<steplens_store::Error> for Failure {
    fn from(error: steplens_store::Error) -> Self {
        Self::input(error)
    }
}

impl From<ConvertError> for Failure {
    fn from(error: ConvertError) -> Self {
        match error {
            ConvertError::Input(error) => Self::input(error),
            ConvertError::Output(error) => Self::Output(error),
        }
    }
}

impl From<OpenError> for Failure {
    fn from(error: OpenError) -> Self {
        Self::Input(match error {
            OpenError::Unreadable(errors) => errors.iter().map(ToString::to_string).collect(),
            error => vec![error.to_string()],
        })
    }
}
