//! What a cluster must achieve, as in `p95 job time under 10 minutes in queue prod`.

use std::fmt::{self, Display, Formatter};

use yarnsim_model::Millis;

use crate::figures::percentile;
use crate::queues::is_within;
use crate::study::{CompactJob, Run};
use crate::text;
use crate::workflows::WorkflowTimes;

/// A limit on a statistic of some jobs.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    statistic: Statistic,
    quantity: Quantity,
    pub(super) limit: Millis,
    /// With the queues below it.
    queue: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Statistic {
    Mean,
    Percentile(f64),
    /// The largest, once this many larger ones are set aside.
    MaxBut(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quantity {
    JobTime,
    Wait,
    AmWait,
    /// When the job ended.
    Finish,
    WorkflowTime,
    /// How long after its deadline the job ended. Unlike a count of misses, it shows whether more nodes help.
    Lateness,
}

impl Target {
    /// `duration` reads the limit.
    pub fn parse(text: &str, duration: impl Fn(&str) -> Result<Millis, String>) -> Result<Target, String> {
        const FORM: &str = "expected a target such as \"p95 job time under 10m in queue prod\": p50, p95 or another \
                            percentile, mean or max; then job time, wait, AM wait, workflow time or lateness; or else \
                            makespan or missed deadlines";
        let text = text.replace("<=", "<").replace('<', " under ");
        let mut words: Vec<&str> = text.split_whitespace().collect();
        if words.get(..3).is_some_and(|first| first.join(" ").eq_ignore_ascii_case("no missed deadlines")) {
            words.splice(..3, ["missed", "deadlines", "under", "1"]);
        }
        let find = |words: &[&str], any: &[&str]| words.iter().position(|word| any.contains(&&*word.to_lowercase()));
        let (what, rest) = words.split_at(find(&words, &["under", "below", "within"]).ok_or(FORM)?);
        let (limit, place) = rest[1..].split_at(find(&rest[1..], &["in"]).unwrap_or(rest.len() - 1));
        let queue = match place {
            [] => None,
            [_, name] => Some(name.to_string()),
            [_, word, name] if word.eq_ignore_ascii_case("queue") => Some(name.to_string()),
            _ => return Err(FORM.into()),
        };
        let what = what.join(" ").to_lowercase();
        if what == "missed deadlines" {
            let allowed = limit.concat().parse::<usize>().ok().and_then(|limit| limit.checked_sub(1));
            let allowed = allowed
                .ok_or("missed deadlines must be under a whole number above 0; or say \"no missed deadlines\"")?;
            return Ok(Target { statistic: Statistic::MaxBut(allowed), quantity: Quantity::Lateness, limit: 1, queue });
        }
        let (first, others) = what.split_once(' ').unwrap_or((&what, ""));
        let quantity = match others {
            "" if first == "makespan" => Quantity::Finish,
            "" | "time" | "job time" => Quantity::JobTime,
            "wait" => Quantity::Wait,
            "am wait" => Quantity::AmWait,
            "workflow time" => Quantity::WorkflowTime,
            "lateness" => Quantity::Lateness,
            _ => return Err(FORM.into()),
        };
        let percent = first.strip_prefix('p').and_then(|percent| percent.parse().ok());
        let statistic = match (first, percent) {
            ("mean", _) => Statistic::Mean,
            ("median", _) => Statistic::Percentile(50.0),
            _ if first == "max" || quantity == Quantity::Finish => Statistic::Percentile(100.0),
            (_, Some(percent)) if percent > 0.0 && percent <= 100.0 => Statistic::Percentile(percent),
            _ => return Err(FORM.into()),
        };
        Ok(Target { statistic, quantity, limit: duration(&limit.concat())?, queue })
    }

    pub(super) fn covers(&self, job: &CompactJob) -> bool {
        self.queue.as_ref().is_none_or(|queue| is_within(&job.queue, queue))
    }

    /// What a job must have to be measured, if none of those that it covers has that.
    pub(super) fn lacks(&self, run: &Run) -> Option<&'static str> {
        let what = if self.quantity == Quantity::Lateness { "a deadline" } else { "a workflow" };
        self.amounts(run).is_empty().then_some(what)
    }

    /// `None` for a job or a workflow that is not complete.
    fn amounts(&self, run: &Run) -> Vec<Option<Millis>> {
        let jobs = run.jobs.iter().filter(|job| self.covers(job));
        let amount: fn(&CompactJob) -> Option<Millis> = match self.quantity {
            Quantity::JobTime => |job| job.figures.time(),
            Quantity::Wait => |job| Some(job.figures.held_back_ms),
            Quantity::AmWait => CompactJob::time_without_master,
            Quantity::Finish => |job| job.figures.end(),
            Quantity::Lateness => {
                return jobs
                    .filter(|job| job.figures.deadline_ms.is_some())
                    .map(|job| job.figures.lateness())
                    .collect();
            }
            Quantity::WorkflowTime => {
                let mut workflows = WorkflowTimes::default();
                jobs.for_each(|job| workflows.add(&job.figures));
                return workflows.times().map(|(_, time)| time).collect();
            }
        };
        jobs.map(|job| amount(job).filter(|_| job.is_complete())).collect()
    }

    /// What is not complete ranks above all else. The value is `None` if it depends on that.
    pub(super) fn measure(&self, run: &Run) -> Option<Millis> {
        let mut amounts = self.amounts(run);
        amounts.sort_unstable_by_key(|&amount| (amount.is_none(), amount));
        match self.statistic {
            _ if amounts.is_empty() => None,
            Statistic::Mean => Some(amounts.iter().copied().sum::<Option<Millis>>()? / amounts.len() as u64),
            Statistic::Percentile(percent) => percentile(&amounts, percent),
            Statistic::MaxBut(allowed) => amounts.into_iter().rev().nth(allowed).unwrap_or(Some(0)),
        }
    }

    /// What is measured, as in `p95 job time in prod`.
    pub(super) fn subject(&self) -> String {
        let statistic = match self.statistic {
            Statistic::Mean => "mean".to_owned(),
            Statistic::Percentile(100.0) | Statistic::MaxBut(0) => "max".to_owned(),
            Statistic::MaxBut(allowed) => format!("max but {allowed}"),
            Statistic::Percentile(percent) => format!("p{percent}"),
        };
        let what = match self.quantity {
            Quantity::JobTime => statistic + " job time",
            Quantity::Wait => statistic + " wait",
            Quantity::AmWait => statistic + " AM wait",
            Quantity::Finish => "makespan".to_owned(),
            Quantity::WorkflowTime => statistic + " workflow time",
            Quantity::Lateness => statistic + " lateness",
        };
        self.in_queue(what)
    }

    fn in_queue(&self, what: String) -> String {
        self.queue.iter().fold(what, |what, queue| format!("{what} in {}", text::plain(queue)))
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.statistic {
            Statistic::MaxBut(0) => f.write_str(&self.in_queue("no missed deadlines".to_owned())),
            Statistic::MaxBut(allowed) => {
                write!(f, "{} under {}", self.in_queue("missed deadlines".to_owned()), allowed + 1)
            }
            _ => write!(f, "{} under {}", self.subject(), text::duration(self.limit)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_reads_as_people_say_it() {
        let read =
            |text| Target::parse(text, |limit| limit.parse().map_err(|_| limit.to_owned())).map(|it| it.to_string());
        for text in ["p95 job time under 2000 in queue Prod", "P95<2000 in Prod", " p95 time <= 2 000 IN Prod"] {
            assert_eq!(read(text).unwrap(), "p95 job time in Prod under 2.0s");
        }
        assert_eq!(read("p99.9 AM wait below 5").unwrap(), "p99.9 AM wait under 5ms");
        assert_eq!(read("makespan under 5").unwrap(), "makespan under 5ms");
        assert_eq!(read("No missed deadlines in etl").unwrap(), "no missed deadlines in etl");
        assert_eq!(read("missed deadlines < 3").unwrap(), "missed deadlines under 3");
        assert!(read("missed deadlines under 0").is_err());
        for text in ["", "p95", "under 5", "p0 under 5", "p101 under 5", "p95 cost under 5", "p95 under", "max<5 in"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
