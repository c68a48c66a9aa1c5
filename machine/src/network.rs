//! The idle device that owns our range, and the nftables rules that send the range to the daemon.
//!
//! A loopback address for each name would not do: whatever listens on 0.0.0.0 answers on those.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use ipnet::Ipv4Net;

use crate::settings::Settings;
use crate::tool;

pub const DEVICE: &str = "portzero0";
const PREFIX: u8 = 20;
/// The upper half of the benchmarking block (RFC 2544), which is routed nowhere, then a private block.
const CANDIDATES: [Ipv4Net; 2] = [
    Ipv4Net::new_assert(Ipv4Addr::new(198, 19, 0, 0), 17),
    Ipv4Net::new_assert(Ipv4Addr::new(10, 213, 0, 0), 16),
];
/// Declaring the table first makes deleting it succeed when it is not there.
const DELETE_TABLE: &str = "table ip portzero\ndelete table ip portzero\n";

/// The ports on the gateway at which the daemon takes connections and DNS queries.
#[derive(Clone, Copy)]
pub struct Ports {
    pub tcp: u16,
    pub dns: u16,
}

/// Keeps `current` unless something else on the machine has come to use it.
pub fn choose_range(current: Option<Ipv4Net>) -> Result<Ipv4Net> {
    let routes: Vec<serde_json::Value> =
        serde_json::from_str(&tool::run("ip", &["-j", "-4", "route", "show", "table", "all"])?)?;
    let destinations =
        routes.iter().filter(|route| route["dev"] != DEVICE).filter_map(|route| route["dst"].as_str());
    let used: Vec<Ipv4Net> = destinations
        .filter_map(|text| text.parse().ok().or_else(|| text.parse::<Ipv4Addr>().ok().map(Ipv4Net::from)))
        // VPNs cover everything with a few wide routes, which says nothing about what is in use.
        .filter(|used| used.prefix_len() >= 8)
        .collect();
    let candidates = CANDIDATES.iter().flat_map(|block| block.subnets(PREFIX)).flatten();
    let is_free = |range: &Ipv4Net| !used.iter().any(|used| used.contains(range) || range.contains(used));
    current.into_iter().chain(candidates).find(is_free).with_context(|| {
        format!(
            "every range in {} and {} is in use on this machine; free one /{PREFIX}",
            CANDIDATES[0], CANDIDATES[1]
        )
    })
}

fn has_device() -> bool {
    tool::run("ip", &["link", "show", DEVICE]).is_ok()
}

/// A tap device, so that without the rules a connection fails at ARP in seconds instead of hanging.
/// It outlives the helper, because without its route the range would go out by the default one.
pub fn bring_up(settings: &Settings) -> Result<()> {
    if !has_device() {
        tool::run("ip", &["tuntap", "add", "dev", DEVICE, "mode", "tap"])?;
    }
    let address = format!("{}/{}", settings.gateway(), settings.range.prefix_len());
    let script =
        format!("address flush dev {DEVICE}\naddress add {address} dev {DEVICE}\nlink set {DEVICE} up\n");
    tool::feed("ip", &["-batch", "-"], &script).map(drop)
}

pub fn tear_down() -> Result<()> {
    if tool::find("nft").is_some() {
        tool::feed("nft", &["-f", "-"], DELETE_TABLE)?;
    }
    if has_device() {
        tool::run("ip", &["link", "delete", DEVICE])?;
    }
    Ok(())
}

/// Replaces our rules in one step. With no ports, every connection to the range is refused.
pub fn direct_to(settings: &Settings, ports: Option<Ports>) -> Result<()> {
    let (range, gateway, dns) = (settings.range, settings.gateway(), settings.dns());
    let names = format!("ip daddr {dns}-{}", range.broadcast());
    let redirect = ports.map(|ports| {
        format!(
            "ip daddr {dns} udp dport 53 dnat to {gateway}:{}
             {names} ip protocol tcp dnat to {gateway}:{}
             {names} ip protocol icmp dnat to {gateway}",
            ports.dns, ports.tcp
        )
    });
    let redirect = redirect.unwrap_or_default();
    let refuse = format!("{names} ip protocol tcp reject with tcp reset\n{names} reject");
    // The guard runs before NAT, and both run before Docker's own rules.
    // It compares interface names one by one, because nftables 1.0.2 rejects a wildcard in a set.
    let rules = format!(
        r#"{DELETE_TABLE}
        table ip portzero {{
            chain guard {{
                type filter hook prerouting priority -150
                ip daddr {range} iifname != "lo" iifname != "docker0" iifname != "br-*" iifname != "podman*" drop
            }}
            chain from_containers {{
                type nat hook prerouting priority -110
                {redirect}
            }}
            chain from_here {{
                type nat hook output priority -110
                {redirect}
            }}
            chain refuse_containers {{
                type filter hook forward priority -10
                {refuse}
            }}
            chain refuse_here {{
                type filter hook output priority -10
                {refuse}
            }}
        }}
        "#
    );
    tool::feed("nft", &["-f", "-"], &rules).map(drop)
}
