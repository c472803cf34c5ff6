//! Where a server is, and what it wants to see before it answers.

use std::fmt::{self, Display};
use std::net::IpAddr;

use base64::Engine;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri, header};

use crate::{Error, Result};

/// What follows a server's own address in one that is copied from a browser or a manual.
const PAGES: [&str; 5] = ["/ws/v1/", "/api/v1/", "/cluster/", "/jobhistory/", "/history/"];

/// A server's URL, with a gateway's prefix if it has one, and without a final slash.
#[derive(Clone, Debug)]
pub(crate) struct BaseUrl(String);

impl BaseUrl {
    pub fn parse(text: &str) -> Result<BaseUrl> {
        let malformed = || Error::Input("a URL is written as in http://HOST:8088 or https://HOST:8090".into());
        let uri: Uri = text.trim().parse().map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(malformed());
        };
        if authority.as_str().contains('@') {
            return Err(Error::Input("a URL must not hold a login; give --user, and set YARNSIM_PASSWORD".into()));
        }
        let path = format!("{}/", uri.path());
        // A gateway's prefix may hold a page's name too, so only an API's path can stand later than first.
        let page =
            |page: &&str| if page.contains("/v1/") { path.find(page) } else { path.starts_with(page).then_some(0) };
        let prefix = &path[..PAGES.iter().filter_map(page).min().unwrap_or(path.len())];
        Ok(BaseUrl(format!("{scheme}://{authority}{}", prefix.trim_end_matches('/'))))
    }

    /// Whether others on the network can read what is sent to it.
    pub fn is_exposed(&self) -> bool {
        let uri = self.0.parse::<Uri>().unwrap_or_default();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        uri.scheme_str() == Some("http") && !is_loopback
    }
}

impl Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One server. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct Access {
    /// Its URL, and those of its standbys. No other is ever called.
    pub urls: Vec<String>,
    /// Each as `Name: value`.
    pub headers: Vec<String>,
    /// With a password, for basic authentication; without one, for Hadoop's `user.name`.
    pub user: Option<String>,
    pub password: Option<String>,
}

impl Access {
    pub(crate) fn header_map(&self) -> Result<HeaderMap> {
        let mut map = HeaderMap::new();
        let basic = self.user.as_ref().zip(self.password.as_ref()).map(|(user, password)| {
            let login = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
            format!("{}: Basic {login}", header::AUTHORIZATION)
        });
        for line in self.headers.iter().chain(&basic) {
            let parsed = line.split_once(':').and_then(|(name, value)| {
                Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse::<HeaderValue>().ok()?))
            });
            let (name, mut value) = parsed.ok_or(Error::Input("a header is written as 'Name: value'".into()))?;
            value.set_sensitive(true);
            map.append(name, value);
        }
        Ok(map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_from_a_browser_loses_its_page_and_keeps_a_gateways_prefix() {
        for (given, base) in [
            ("http://rm:8088", "http://rm:8088"),
            ("http://rm:8088/cluster", "http://rm:8088"),
            ("http://rm:8088/cluster/apps/RUNNING?x=1", "http://rm:8088"),
            ("https://knox/gateway/cluster/resourcemanager/", "https://knox/gateway/cluster/resourcemanager"),
            ("https://knox/gateway/yarn/ws/v1/cluster/apps", "https://knox/gateway/yarn"),
        ] {
            assert_eq!(BaseUrl::parse(given).unwrap().to_string(), base);
        }
        assert!(["rm:8088", "ftp://rm", "http://a:b@rm"].iter().all(|url| BaseUrl::parse(url).is_err()));
    }

    #[test]
    fn only_plain_http_beyond_loopback_is_exposed() {
        let urls = ["http://rm:8088", "https://rm", "http://localhost:1", "http://127.0.0.2", "http://[::1]:1"];
        assert_eq!(urls.map(|url| BaseUrl::parse(url).unwrap().is_exposed()), [true, false, false, false, false]);
    }
}
