//! Times a live cluster, the release binary on loopback. Arguments choose cases by name. It needs Linux's `/proc`.

mod calls;
mod cluster;
mod scale;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_chosen = |case: &str| names.is_empty() || names.iter().any(|name| name == case);
    if is_chosen("start") {
        calls::compare("nodes", 1_000, calls::start).await;
    }
    if is_chosen("waiting") {
        calls::compare("jobs, nearly all waiting", 2_000, calls::waiting).await;
    }
    if is_chosen("finished") {
        calls::compare("uber jobs, at full speed", 1_000, calls::finished).await;
    }
    if is_chosen("huge") {
        calls::compare("maps in one job, at full speed", 50_000, calls::huge).await;
    }
    if is_chosen("scale") {
        scale::run();
    }
}
