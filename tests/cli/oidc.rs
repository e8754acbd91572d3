//! The `auth-provider` named `oidc`, against stand-ins for the issuer and the server.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::json;

use crate::connecting::{apply, tokens, with_user};
use crate::support::Run;
use crate::support::mock::{Mock, Request, status};

const LATE: u64 = 9_999_999_999;

fn id_token(expiry: u64) -> String {
    format!("e30.{}.Zq7b41Xw", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
}

/// It gives a token that ends at `expiry`, and another refresh token, to a request that it `takes`.
fn issuer(expiry: u64, takes: fn(&Request) -> bool) -> Mock {
    let port = Arc::new(OnceLock::new());
    let own = port.clone();
    let mock = Mock::start(move |request| {
        let body = match request.line.split(' ').nth(1)? {
            "/.well-known/openid-configuration" => {
                json!({"token_endpoint": format!("http://127.0.0.1:{}/token?a=b", own.get()?)})
            }
            "/token?a=b" if takes(request) => {
                json!({"id_token": id_token(expiry), "refresh_token": "Zq7-next"})
            }
            _ => return Some(status(400, &request.body)),
        };
        Some((200, String::new(), body))
    });
    port.set(mock.port).unwrap();
    mock
}

fn apply_with(server: &Mock, issuer: &Mock, settings: &str) -> Run {
    let usual = format!("idp-issuer-url: 'http://127.0.0.1:{}/', client-id: 'a b'", issuer.port);
    let user = format!("auth-provider: {{name: oidc, config: {{{usual}, {settings}}}}}");
    apply(&with_user(server, &user), "").never_says("Zq7")
}

fn grants(issuer: &Mock) -> Vec<String> {
    issuer.requests().into_iter().map(|it| it.body).filter(|body| !body.is_empty()).collect()
}

const GRANT: &str = "grant_type=refresh_token&refresh_token=";

#[test]
fn a_token_that_lasts_is_used_as_it_is() {
    let (server, issuer) = (Mock::start(|_| None), issuer(LATE, |_| true));
    apply_with(&server, &issuer, &format!("id-token: {}", id_token(LATE))).ok();
    assert_eq!(tokens(&server), [Some(format!("Bearer {}", id_token(LATE)))]);
    assert!(issuer.requests().is_empty());
}

#[test]
fn one_that_has_expired_or_is_missing_is_renewed_once() {
    for old in [format!("id-token: {}", id_token(1)), String::new()] {
        let (server, issuer) = (Mock::start(|_| None), issuer(LATE, |_| true));
        apply_with(
            &server,
            &issuer,
            &format!("client-secret: 'Zq7:', refresh-token: Zq7+1, {old}"),
        )
        .ok();
        assert_eq!(tokens(&server), [Some(format!("Bearer {}", id_token(LATE)))]);
        assert_eq!(grants(&issuer), [format!("{GRANT}Zq7%2B1")]);
        let basic = format!("Basic {}", BASE64_STANDARD.encode("a+b:Zq7%3A"));
        assert_eq!(tokens(&issuer), [None, Some(basic)]);
    }
}

#[test]
fn a_client_may_be_named_in_the_form_and_the_next_refresh_token_is_kept() {
    let issuer = issuer(1, |request| request.header("authorization").is_none());
    apply_with(&Mock::start(|_| None), &issuer, "refresh-token: Zq7").ok();
    let sent = ["Zq7", "Zq7&client_id=a+b", "Zq7-next", "Zq7-next&client_id=a+b"];
    assert_eq!(grants(&issuer)[..4], sent.map(|rest| format!("{GRANT}{rest}")));
}

#[test]
fn a_failure_says_why_and_repeats_no_token() {
    let (server, refusing) = (Mock::start(|_| None), issuer(LATE, |_| false));
    for (settings, words) in [
        ("refresh-token: Zq7", "the issuer answered 400 Bad Request; log in again"),
        ("id-token: Zq7", "there is no refresh-token; log in again"),
    ] {
        apply_with(&server, &refusing, settings).exits(1).says(words).never_says("trying again");
    }
    let in_the_clear = format!("refresh-token: Zq7, idp-issuer-url: '127.0.0.1:{}'", refusing.port);
    apply_with(&server, &refusing, &in_the_clear).exits(1).says("does not start with https://");
    assert!(server.requests().is_empty());
    let echoing = Mock::start(|request| Some(status(401, request.header("authorization")?)));
    apply_with(&echoing, &issuer(LATE, |_| true), "refresh-token: Zq7").exits(1).says("(withheld)");
}
