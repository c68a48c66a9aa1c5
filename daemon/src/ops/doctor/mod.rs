//! Answers "why is my service missing?"

mod hot_reload;
mod names;
mod unseen;

use futures_util::future::join_all;
use portzero_proto::fault::Problem;
use portzero_proto::ipc::Reply;
use portzero_proto::view::Diagnosis;

use super::{Call, health};
use crate::registry::Target;

impl Call<'_> {
    pub(super) async fn doctor(&self, name: Option<&str>) -> Reply<Diagnosis> {
        let domain = name.map(|typed| self.domain(typed)).transpose()?;
        let (registry, table, dir) = (self.daemon.registry.clone(), self.table.clone(), self.dir.clone());
        let mut findings = self.problems();
        findings.extend(crate::off_thread(move || unseen::explain(&registry, &table, dir.as_deref())).await);

        let status = self.status();
        let mut passed =
            vec![format!("The daemon answers (pid {}, shared port {}).", status.pid, status.port)];
        match status.engine {
            Some(address) => passed.push(format!("The container engine at {address} answers.")),
            None if findings.iter().any(|finding| finding.code.starts_with("engine_")) => {}
            None => passed.push("No container engine was found, so only processes are watched.".into()),
        }
        let is_meant = |target: &&std::sync::Arc<Target>| {
            domain.as_ref().is_none_or(|domain| *domain == target.claim.domain)
        };
        let mut targets: Vec<_> = self.table.targets().filter(is_meant).collect();
        targets.sort_by_key(|target| &target.claim.domain);
        for checked in join_all(targets.iter().map(|target| self.check_backend(target))).await {
            checked.map_or_else(|finding| findings.push(*finding), |line| passed.push(line));
        }
        findings.extend(targets.iter().filter_map(|target| hot_reload::check_hot_reload(target)));

        if let Some(domain) = &domain {
            let is_served = self.table.target(domain).is_some();
            // A process whose tag is lost may be the one that is missed, but only if one is.
            findings.retain(|finding| {
                finding
                    .domain
                    .as_ref()
                    .map_or(!is_served || finding.source.is_none(), |about| about == domain)
            });
            findings
                .extend(self.conflict(&self.table, domain).filter(|conflict| !findings.contains(conflict)));
            if !is_served && findings.iter().all(|finding| finding.domain.is_none()) {
                let fix = format!(
                    "No process or container of yours is seen with PZ_TUNNEL={0}. Start one with it set.",
                    domain.stem()
                );
                // First, because the findings that follow may be its cause.
                findings.insert(
                    0,
                    Problem { fix, ..Problem::from(self.unserved(&self.table, domain)).about(domain) },
                );
            }
        }
        let mut diagnosis = Diagnosis { findings, passed, omitted: 0 };
        let served: Vec<_> = targets.iter().map(|target| &target.claim.domain).collect();
        self.check_names(name, &served, &mut diagnosis).await;
        Ok(diagnosis)
    }

    async fn check_backend(&self, target: &Target) -> Result<String, Box<Problem>> {
        let claim = &target.claim;
        let result = health::check(&self.daemon.registry, target, false, health::USUAL_PATIENCE).await;
        let is_endpoint_unknown = target.profile.http_endpoint.get().is_none();
        let endpoint_failure = target.profile.endpoint_failure.lock().clone().filter(|_| is_endpoint_unknown);
        match endpoint_failure.map_or(result, Err) {
            Ok(_) => Ok(format!(
                "{} reaches {} at {}.{}",
                claim.domain,
                claim.claimant.source(),
                claim.backend.addr,
                describe_http_endpoint(target)
            )),
            Err(failure) => Err(claim.claimant.problem(failure).about(&claim.domain).into()),
        }
    }
}

/// Returns a sentence to append if HTTP requests use TLS or another listener, and otherwise nothing.
fn describe_http_endpoint(target: &Target) -> String {
    let transport = if target.profile.is_tls() { " over TLS" } else { "" };
    if transport.is_empty() && target.profile.get_http_alternative().is_none() {
        return String::new();
    }
    format!(" HTTP requests go to {}{transport}.", target.get_http_backend().addr)
}
