//! Whether a proxy stands between us and the server, by Go's rules.

use std::env;
use std::net::IpAddr;

use anyhow::Context;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use crate::secrets;

/// `own` is the cluster's `proxy-url`, which holds whatever `NO_PROXY` says.
pub fn to(server: &Uri, own: Option<&str>) -> anyhow::Result<Option<Intercept>> {
    let variable = |name: &str| {
        let values = [name, &name.to_lowercase()].map(|name| env::var(name).ok());
        values.into_iter().flatten().find(|value| !value.is_empty())
    };
    let name = if server.scheme_str() == Some("https") { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let (name, proxy) = match (own, variable(name)) {
        (Some(own), _) => ("the kubeconfig's proxy-url", own.to_owned()),
        (None, Some(proxy)) if !is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) => {
            (name, proxy)
        }
        _ => return Ok(None),
    };
    let proxy = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    secrets::learn_setting("", &proxy);
    let found = Matcher::builder().all(proxy.trim()).build().intercept(server);
    let is_known = |proxy: &Intercept| {
        !proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks4"))
    };
    found.filter(is_known).map(Some).with_context(|| {
        format!("{name} is no URL of a proxy; it must start with http://, https:// or socks5://")
    })
}

fn host(server: &Uri) -> &str {
    server.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn is_loopback(server: &Uri) -> bool {
    host(server) == "localhost" || host(server).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = host(server);
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    // The matcher knows neither ports nor `*.`, and takes `.domain` for the domain too.
    let entries = no_proxy.split(',').map(str::trim);
    let hosts = entries.clone().map(|entry| {
        let entry = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
        entry.trim_matches(['[', ']', '*'])
    });
    let hosts: Vec<_> =
        hosts.filter(|entry| !entry.eq_ignore_ascii_case(&format!(".{host}"))).collect();
    is_loopback(server)
        || entries.clone().any(|entry| entry == "*")
        || Matcher::builder().all("proxy").no(hosts.join(",")).build().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (server, exempting, others) in [
            (
                "https://api.test",
                &["x, api.test ,", "test", "*.test", ".TEST", "api.test:443", "*"][..],
                &["", ",", ".api.test", "pi.test", "api.test:80"][..],
            ),
            (
                "https://192.0.2.1:6443",
                &["192.0.2.0/24", ",192.0.2.1:6443", "x,*"],
                &["192.0.2.10", "192.0.2.1:443", "1/x"],
            ),
            ("https://[2001:db8::1]", &["2001:db8::/32", "[2001:db8::1]:443"], &["::1"]),
            ("https://127.0.0.2", &[""], &[]),
        ] {
            for no_proxy in exempting.iter().chain(others) {
                let is_exempt = super::is_exempt(&server.parse().unwrap(), no_proxy);
                assert_eq!(is_exempt, exempting.contains(no_proxy), "{server} with {no_proxy:?}");
            }
        }
    }
}
