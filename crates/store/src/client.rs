//! Makes a bucket's client from the environment.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, RetryConfig};

use crate::address::{Bucket, Cloud};
use crate::error::{Fault, plain};
use crate::secrets;

const USUAL_RETRIES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Reading,
    Writing,
}

pub fn build(bucket: &Bucket, purpose: Purpose) -> Result<Arc<dyn ObjectStore>, Fault> {
    // It fails if one is installed already, which serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (retry, options) = (retry()?, options(bucket.cloud, purpose)?.into_iter());
    let built: object_store::Result<Arc<dyn ObjectStore>> = match bucket.cloud {
        Cloud::Amazon => options
            .fold(AmazonS3Builder::from_env(), |it, (key, value)| it.with_config(AmazonS3ConfigKey::Client(key), value))
            .with_url(&bucket.url)
            .with_retry(retry)
            .build()
            .map(|store| Arc::new(store) as _),
        Cloud::Google => options
            .fold(GoogleCloudStorageBuilder::from_env(), |it, (key, value)| {
                it.with_config(GoogleConfigKey::Client(key), value)
            })
            .with_url(&bucket.url)
            .with_retry(retry)
            .build()
            .map(|store| Arc::new(store) as _),
        Cloud::Azure => {
            let signed = bucket.signature.iter().flat_map(|signature| {
                [(AzureConfigKey::SasKey, signature.as_str()), (AzureConfigKey::CredentialType, "sas_token")]
            });
            let options = options.map(|(key, value)| (AzureConfigKey::Client(key), value)).chain(signed);
            options
                .fold(MicrosoftAzureBuilder::from_env(), |it, (key, value)| it.with_config(key, value))
                .with_url(&bucket.url)
                .with_retry(retry)
                .build()
                .map(|store| Arc::new(store) as _)
        }
    };
    built.map_err(|error| {
        let reason = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        let hint = if reason.starts_with("Account must") { " in AZURE_STORAGE_ACCOUNT_NAME" } else { "" };
        Fault::Invalid(format!("the store's settings cannot be used: {}{hint}", plain(&reason)))
    })
}

/// The variables that choose another server than the cloud's, with their values.
pub fn endpoints(cloud: Cloud) -> impl Iterator<Item = (&'static str, String)> {
    let names: &[&str] = match cloud {
        Cloud::Amazon => &["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"],
        Cloud::Google => &["GOOGLE_BASE_URL"],
        Cloud::Azure => &["AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"],
    };
    names.iter().filter_map(|&name| Some((name, env::var(name).ok()?)))
}

fn retry() -> Result<RetryConfig, Fault> {
    let max_retries = env::var("STEPLENS_STORE_RETRIES").map_or(Ok(USUAL_RETRIES), |text| text.parse());
    Ok(RetryConfig {
        backoff: BackoffConfig { max_backoff: Duration::from_secs(5), ..BackoffConfig::default() },
        max_retries: max_retries.map_err(|_| Fault::Invalid("STEPLENS_STORE_RETRIES must be a number".to_owned()))?,
        // A signed request is sent again as it is, and is good for no longer than this.
        retry_timeout: Duration::from_secs(5 * 60),
    })
}

/// Our defaults, where the environment has no word on them.
fn options(cloud: Cloud, purpose: Purpose) -> Result<Vec<(ClientConfigKey, &'static str)>, Fault> {
    let prefix = cloud.prefix();
    // The library panics on a value that cannot be in a header, and on an endpoint that is no URL.
    let is_sent = |name: &str| name.starts_with(prefix) && (name.ends_with("_ID") || name.ends_with("_TOKEN"));
    if let Some((name, _)) = secrets::variables().find(|(name, it)| is_sent(name) && it.contains(char::is_control)) {
        return Err(Fault::Invalid(format!("{name} has a line break or another control character in it")));
    }
    // A slow line is no fault, but silence is. The wait for an upload's answer includes the upload.
    let silence = if purpose == Purpose::Writing { "10m" } else { "30s" };
    let mut options = vec![(ClientConfigKey::Timeout, "12h"), (ClientConfigKey::ReadTimeout, silence)];
    for (name, endpoint) in endpoints(cloud) {
        match url::Url::parse(&endpoint).as_ref().map(url::Url::scheme) {
            Ok("http") if endpoint.bytes().all(|byte| byte.is_ascii_graphic()) => {
                options.push((ClientConfigKey::AllowHttp, "true"));
            }
            Ok("https") if endpoint.bytes().all(|byte| byte.is_ascii_graphic()) => {}
            _ => return Err(Fault::Invalid(format!("{name} must be a URL that begins with https:// or http://"))),
        }
    }
    options.retain(|(key, _)| env::var_os(format!("{prefix}{}", key.as_ref().to_uppercase())).is_none());
    Ok(options)
}
