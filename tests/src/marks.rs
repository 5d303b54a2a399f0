//! The provider's marks, as they show in the emulator.

use serde_json::Value as Json;

use crate::Cloud;
use crate::cloud::short_method;

const CREATING: &str = "pulumi-creating";
const RESTARTING: &str = "pulumi-restarting";

/// Which of these requests do nothing but put a mark on or take one off.
pub fn positions(requests: &[Json]) -> Vec<usize> {
    let text = |request: &Json| request["path"].as_str().unwrap().to_owned();
    let shown = |request: &Json| {
        let body = &request["body"];
        format!(
            "{} {}",
            body["labels"], body["serviceAccount"]["description"]
        )
    };
    let own_labels = |request: &Json| {
        let mut labels = request["body"]["labels"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        labels.retain(|key, _| ![CREATING, RESTARTING].contains(&key.as_str()));
        labels
    };
    let is_marking = |at: &usize| {
        let (request, method) = (&requests[*at], short_method(&requests[*at]));
        if method.to_lowercase().ends_with("operations.delete")
            || request["body"]["updateMask"] == "description"
        {
            return true;
        }
        let sets_labels =
            method.ends_with(".setLabels") || request["query"]["updateMask"] == "labels";
        let is_about_it = |earlier: &&Json| {
            let name = earlier["body"]["name"]
                .as_str()
                .or(earlier["query"]["nodeId"].as_str());
            text(earlier) == text(request)
                || name.is_some_and(|name| {
                    text(request).contains(&format!("{}/{name}", text(earlier)))
                })
        };
        let is_marked = |request: &Json| {
            [CREATING, RESTARTING]
                .iter()
                .any(|key| shown(request).contains(key))
        };
        let last_marked = requests[..*at]
            .iter()
            .filter(is_about_it)
            .rfind(|it| is_marked(it));
        let is_removal = !is_marked(request)
            && last_marked.is_some_and(|it| own_labels(it) == own_labels(request));
        sets_labels && (shown(request).contains(RESTARTING) || is_removal)
    };
    (0..requests.len()).filter(is_marking).collect()
}

impl Cloud {
    /// Whether the resource at `link` shows a mark of unfinished work.
    pub async fn is_marked(&self, link: &str) -> bool {
        let resource = self.get(link).await.to_string();
        resource.contains(CREATING) || resource.contains(RESTARTING)
    }
}
