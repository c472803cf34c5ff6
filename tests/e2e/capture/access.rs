//! Which servers are called, with what, and what happens when they fail.

use super::mock::{Mock, SECRET, cluster, ok, status};
use super::{capture, content, mixed};
use crate::support::{Desk, Printed, assert_holds};

#[test]
fn a_standby_is_left_only_for_a_url_that_was_given() {
    for redirect in ["307 Temporary Redirect\r\nLocation: ", "200 OK\r\nRefresh: 3; url="] {
        let (desk, active) = (Desk::new(), Mock::with_apps(mixed()));
        let head = format!("{redirect}{}/login?token={SECRET}", active.url);
        let standby = Mock::start(move |path| if path.ends_with("/info") { cluster(path, &[]) } else { status(&head) });
        // The answer to a proxy would be the active one's too.
        let refused = Printed::by(
            desk.command(&capture(&standby, ""))
                .env("ALL_PROXY", &active.url)
                .env_remove("NO_PROXY")
                .env_remove("no_proxy"),
            1,
        )
        .err;
        assert_holds(&refused, &[&format!("redirects to {},", active.url)]);
        assert!(!refused.contains(SECRET) && active.requests().is_empty() && !desk.path("cluster").exists());
        assert_eq!(desk.ok(&capture(&standby, &format!("{} --json", active.url))).json()["applications"], 3);
    }
}

#[test]
fn a_busy_server_is_asked_again() {
    let mut calls = 0;
    let mock = Mock::start(move |path| {
        calls += 1;
        if calls % 2 == 0 { status("503 Service Unavailable\r\nRetry-After: 0") } else { cluster(path, &mixed()) }
    });
    assert_eq!(Desk::new().ok(&capture(&mock, "--json")).json()["applications"], 3);
}

#[test]
fn each_server_gets_its_own_login_and_none_is_stored() {
    let (desk, [manager, history]) = (Desk::new(), [(); 2].map(|()| Mock::with_apps(mixed())));
    let mut command = desk.command(&capture(&manager, &format!("--history {} --user ana", history.url)));
    command.envs([
        ("YARNSIM_PASSWORD", SECRET),
        ("YARNSIM_HEADER", "Cookie: a=1,2"),
        ("YARNSIM_HISTORY_HEADER", "Cookie: b=3"),
    ]);
    Printed::by(&mut command, 0);
    let basic = "authorization: Basic YW5hOmh1bnRlcjI=";
    manager.requests().iter().for_each(|request| assert_holds(request, &[basic, "cookie: a=1,2"]));
    assert!(history.requests().iter().all(|request| request.contains("cookie: b=3") && !request.contains("a=1")));
    assert!([SECRET, "YW5h", "a=1"].iter().all(|secret| !content(&desk).contains(secret)));

    desk.ok(&capture(&manager, "--user ana"));
    assert!(manager.requests().iter().all(|request| request.contains("user.name=ana") && !request.contains("Basic")));
}

#[test]
fn a_refusal_names_its_remedy_and_no_secret() {
    let desk = Desk::new();
    let kerberos = Mock::start(|_| status("401 Unauthorized\r\nWWW-Authenticate: Negotiate"));
    assert_holds(&desk.exits(1, &capture(&kerberos, "")).err, &["it wants Kerberos"]);
    let login_page = Mock::start(|_| ok("<html>"));
    assert_holds(&desk.exits(1, &capture(&login_page, "")).err, &["not a login page"]);
    desk.write("ca.jks", "binary");
    for (line, remedy) in [
        (capture(&kerberos, "").replace("//", "//ana:hunter2@"), "set YARNSIM_PASSWORD"),
        (capture(&kerberos, "--user ana:hunter2"), "the password in YARNSIM_PASSWORD"),
        (capture(&kerberos, "--header hunter2"), "'Name: value'"),
        (capture(&kerberos, "--ca-cert ca.jks"), "no certificate in PEM form"),
    ] {
        let said = desk.exits(2, &line).err;
        assert!(said.contains(remedy) && !said.contains(SECRET), "{said}");
    }
    assert!(!desk.path("cluster").exists());
}
