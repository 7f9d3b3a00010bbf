use std::net::Ipv6Addr;

use spillway_core::SettingError;

/// A host and a port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    /// Never 0.
    pub port: u16,
}

impl Address {
    /// Checks a host and a port. The error never quotes the host, which may be a URL with a password.
    pub fn new(host: &str, port: u16) -> Result<Self, SettingError> {
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
        if !is_name && host.parse::<Ipv6Addr>().is_err() {
            let help = match host.contains(':') && !host.contains(['/', '@']) {
                true => "leave out the port, and give it as `Port`",
                false => "leave out any scheme, login and path",
            };
            return Err(SettingError::new("this is not a host name or an IP address").help(help));
        }
        if port == 0 {
            return Err(bad_port());
        }
        Ok(Self { host: host.to_owned(), port })
    }

    /// Reads `host`, `host:port` or `[IPv6]:port`.
    pub fn parse(text: &str, default_port: u16) -> Result<Self, SettingError> {
        let is_bare = text.ends_with(']') || text.parse::<Ipv6Addr>().is_ok() || text.contains(['/', '@']);
        match text.rsplit_once(':').filter(|_| !is_bare) {
            Some((host, port)) => Self::new(host, port.parse().map_err(|_| bad_port())?),
            None => Self::new(text, default_port),
        }
    }

    /// Reads a list of at least one address. An error's path is the position in the list.
    pub fn parse_all(texts: &[String], default_port: u16) -> Result<Vec<Self>, SettingError> {
        if texts.is_empty() {
            return Err(SettingError::new("the list is empty").help("give at least one `host:port`"));
        }
        let parse =
            |(at, text): (usize, &String)| Self::parse(text, default_port).map_err(|error| error.under(at));
        texts.iter().enumerate().map(parse).collect()
    }
}

fn bad_port() -> SettingError {
    SettingError::new("a port is a number from 1 to 65535")
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_way_to_write_an_address() {
        for (text, read) in [
            ("db", "db:7"),
            ("db:1", "db:1"),
            ("::1", "[::1]:7"),
            ("[::1]", "[::1]:7"),
            ("[::1]:2", "[::1]:2"),
        ] {
            assert_eq!(Address::parse(text, 7).unwrap().to_string(), read);
        }
    }

    #[test]
    fn a_port_in_the_host_is_sent_to_its_own_key() {
        assert!(Address::new("db:5672", 7).unwrap_err().help.unwrap().contains("`Port`"));
    }

    #[test]
    fn refuses_the_rest_without_quoting_it() {
        for text in
            ["", ":1", "db:0", "db:65536", "db:hunter2", "redis://me:hunter2@db:1", "db:1,password=hunter2"]
        {
            assert!(!Address::parse(text, 7).unwrap_err().message.contains("hunter2"), "{text}");
        }
    }
}
