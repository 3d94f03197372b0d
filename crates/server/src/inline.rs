//! The app and a snapshot as one page, which may run and load nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use crate::app::App;

const SCRIPT_TAG: &str = r#"<script type="module" crossorigin src="./app.js"></script>"#;
const STYLES_TAG: &str = r#"<link rel="stylesheet" crossorigin href="./app.css">"#;

/// Nothing inside a script may look like its end. In JSON, `<` occurs only in strings, where it can be escaped.
pub fn escaped(json: &str) -> String {
    json.replace('<', "\\u003c")
}

pub fn assemble(app: &App, snapshot: &str) -> std::io::Result<String> {
    let (snapshot, script) = (escaped(snapshot), app.script.replace("</script", "<\\/script"));
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; img-src data:; base-uri 'none'",
        hash(&script),
        hash(&app.styles)
    );
    let page = app.page.replace(STYLES_TAG, "");
    let (before, after) =
        page.split_once(SCRIPT_TAG).ok_or_else(|| std::io::Error::other("the app's page has no script to inline"))?;
    Ok(format!(
        r#"{before}<meta http-equiv="Content-Security-Policy" content="{policy}">
<style>{}</style>
<script type="application/json" id="snapshot">{snapshot}</script>
<script type="module">{script}</script>{after}"#,
        app.styles
    ))
}
