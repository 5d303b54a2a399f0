//! OAuth scopes, and gcloud's short names for them.

/// Any other short name is the last segment of its URL.
const ALIASES: [(&str, &str); 18] = [
    ("cloud-source-repos", "source.full_control"),
    ("cloud-source-repos-ro", "source.read_only"),
    ("compute-ro", "compute.readonly"),
    ("compute-rw", "compute"),
    ("logging-write", "logging.write"),
    ("monitoring-read", "monitoring.read"),
    ("monitoring-write", "monitoring.write"),
    ("service-control", "servicecontrol"),
    ("service-management", "service.management.readonly"),
    ("sql", "sqlservice"),
    ("sql-admin", "sqlservice.admin"),
    ("storage-full", "devstorage.full_control"),
    ("storage-ro", "devstorage.read_only"),
    ("storage-rw", "devstorage.read_write"),
    ("trace", "trace.append"),
    ("useraccounts-ro", "cloud.useraccounts.readonly"),
    ("useraccounts-rw", "cloud.useraccounts"),
    ("userinfo-email", "userinfo.email"),
];

pub fn scope_url(scope: &str) -> String {
    if scope.contains("://") || ["openid", "email", "profile"].contains(&scope) {
        return scope.into();
    }
    let alias = ALIASES.iter().find(|(alias, _)| *alias == scope);
    format!(
        "https://www.googleapis.com/auth/{}",
        alias.map_or(scope, |(_, name)| name)
    )
}
