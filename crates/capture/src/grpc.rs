//! A client of `tensorflow.ProfilerService`. Its errors complete a sentence that begins with the host.

use std::error::Error;
use std::time::Duration;

use prost::Message;
use tonic::client::Grpc;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status};
use tonic_prost::ProstCodec;

use crate::Address;
use crate::proto::{ProfileRequest, ProfileResponse, TerminateRequest};

/// Protobuf's own ceiling. gRPC's usual 4 MiB would lose most traces.
const LARGEST_REPLY: usize = 2 << 30;
/// Enough for a distant host to fill the line.
const WINDOW: u32 = 16 << 20;
/// Keeps tunnels open while a host records. It is TCP's, since servers hang up on HTTP/2 pings that come too often.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// The most of a server's own words to repeat.
const QUOTED_CHARS: usize = 400;

#[derive(Clone, Debug)]
pub struct Client {
    pub address: Address,
    grpc: Grpc<Channel>,
}

/// Why a port is no gRPC server.
pub enum Absent {
    Unreachable(String),
    OtherProtocol,
}

impl Client {
    pub async fn connect(address: &Address) -> Result<Self, Absent> {
        let endpoint = Endpoint::from_shared(address.url("")).map_err(|error| Absent::Unreachable(cause(&error)))?;
        let endpoint = endpoint
            .tcp_keepalive(Some(KEEPALIVE))
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW);
        let channel = endpoint.connect().await.map_err(|error| Absent::Unreachable(cause(&error)))?;
        let client =
            Self { address: address.clone(), grpc: Grpc::new(channel).max_decoding_message_size(LARGEST_REPLY) };
        // No server has this method, so its refusal shows the protocol and disturbs nothing.
        match client.call::<(), ()>("Probe", ()).await {
            Err(status) if status.code() != Code::Unimplemented && status.source().is_some() => {
                Err(Absent::OtherProtocol)
            }
            _ => Ok(client),
        }
    }

    /// Returns when the recording is over.
    pub async fn profile(&self, request: ProfileRequest) -> Result<ProfileResponse, String> {
        self.call("Profile", request).await.map_err(|status| explain(&status, "speaks gRPC, but is no profiler server"))
    }

    /// Makes that session's `profile` return with what it has.
    pub async fn terminate(&self, session_id: &str) -> Result<(), String> {
        let request = TerminateRequest { session_id: session_id.to_owned() };
        self.call("Terminate", request).await.map_err(|status| explain(&status, "cannot end a capture early"))
    }

    pub async fn start(&self, request: ProfileRequest) -> Result<(), String> {
        self.continuous("StartContinuousProfiling", request).await
    }

    /// Without an id in the request, the data comes in the reply.
    pub async fn snapshot(&self) -> Result<ProfileResponse, String> {
        self.continuous("GetSnapshot", ()).await
    }

    pub async fn stop(&self) -> Result<(), String> {
        self.continuous("StopContinuousProfiling", ()).await
    }

    async fn continuous<Q: Message + 'static, R: Message + Default + 'static>(
        &self,
        method: &str,
        request: Q,
    ) -> Result<R, String> {
        self.call(method, request).await.map_err(|status| match status.code() {
            Code::NotFound => "is not recording continuously".to_owned(),
            _ => explain(&status, "has no continuous mode; its framework is too old"),
        })
    }

    async fn call<Q: Message + 'static, R: Message + Default + 'static>(
        &self,
        method: &str,
        request: Q,
    ) -> Result<R, Status> {
        let path = format!("/tensorflow.ProfilerService/{method}").parse().map_err(|_| Status::internal(method))?;
        let mut grpc = self.grpc.clone();
        grpc.ready().await.map_err(|error| Status::from_error(error.into()))?;
        Ok(grpc.unary(Request::new(request), path, ProstCodec::default()).await?.into_inner())
    }
}

fn explain(status: &Status, unimplemented: &str) -> String {
    // XLA reports a second session as an internal error, so only its words tell.
    if status.code() == Code::AlreadyExists || status.message().contains("Another profiling session active") {
        return "is busy with another capture, a continuous one, or a trace that the job itself is taking".to_owned();
    }
    match (status.code(), status.source()) {
        (Code::Unimplemented, _) => unimplemented.to_owned(),
        (_, Some(source)) => format!("was lost: {}", cause(source)),
        (code, None) => format!("failed ({code:?}): {}", shortened(status.message())),
    }
}

/// The innermost error, since those around it only name the layers that it passed.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

pub fn shortened(text: &str) -> String {
    text.char_indices().nth(QUOTED_CHARS).map_or(text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
