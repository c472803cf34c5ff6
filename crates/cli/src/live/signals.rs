//! The signals that ask a daemon to stop.

/// Ctrl-C, SIGTERM or SIGHUP, from the moment that this is called.
#[cfg(unix)]
pub fn stop_signal() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let catch = |kind| signal(kind).expect("these signals can be caught");
    let (mut interrupt, mut terminate) = (catch(SignalKind::interrupt()), catch(SignalKind::terminate()));
    // Catching SIGHUP would undo `nohup`.
    let mut hangup = (!ignores_hangup()).then(|| catch(SignalKind::hangup()));
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    }
}

#[cfg(not(unix))]
pub async fn stop_signal() {
    tokio::signal::ctrl_c().await.ok();
}

/// Linux says so. Elsewhere the sign of `nohup` is that it has taken standard error off the terminal.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    use std::io::IsTerminal;
    const SIGHUP_BIT: u128 = 1;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.map_or_else(|| !std::io::stderr().is_terminal(), |signals| signals & SIGHUP_BIT != 0)
}
